#pragma once

#include "support/text.hpp"

namespace ksweep {

/// Null when none is near enough for a misspelling.
const std::string* nearest_name(std::string_view name, const Strings& known);

/// `did you mean "x"?` when a known name is near, else the list of known names.
std::string suggest(std::string_view name, const Strings& known);

}  // namespace ksweep
