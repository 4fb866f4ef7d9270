#pragma once

#include "model/target_type.hpp"

namespace ksweep {

/// Every target that a config can name.
TargetTypes target_types();

}  // namespace ksweep
