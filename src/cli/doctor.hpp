#pragma once

#include "support/error.hpp"

namespace ksweep {

struct DoctorFlags {};

/// Reports what this machine has and lacks. The machine fails when it cannot time a CUDA sweep.
ExitCode doctor(const DoctorFlags& flags);

}  // namespace ksweep
