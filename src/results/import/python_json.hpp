#pragma once

#include <string>

#include "support/location.hpp"

namespace ksweep {

/// Mends what Kernel Tuner writes and JSON does not allow: NaN and Infinity become null, and a
/// cache whose run was interrupted gets its closing braces. Throws InputError for deep nesting.
std::string as_strict_json(std::string_view text, const Location& where);

}  // namespace ksweep
