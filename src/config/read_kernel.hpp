#pragma once

#include "config/kernel.hpp"

namespace ksweep {

/// Reads a kernel's object, from its own file or inside a sweep. Throws InputError.
Kernel read_kernel(const Field& field);

}  // namespace ksweep
