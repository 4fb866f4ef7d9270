#pragma once

#include "config/field.hpp"
#include "model/kernel.hpp"

namespace ksweep {

/// Reads a kernel's object, from its own file or inside a sweep. Throws InputError.
Kernel read_kernel(const Field& field, TargetTypes targets);

}  // namespace ksweep
