#pragma once

#include <optional>

#include "support/text.hpp"

namespace ksweep {

/// ksweep starts copies of itself as workers and compilers. When `arguments` ask for one, plays
/// that part and returns its exit code.
std::optional<int> run_helper_process(const Strings& arguments);

}  // namespace ksweep
