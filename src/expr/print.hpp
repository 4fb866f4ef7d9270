#pragma once

#include <string>

#include "expr/syntax.hpp"

namespace ksweep {

/// Text that parses back to the same value, with only the brackets it needs.
std::string to_text(const Expr& expr);

}  // namespace ksweep
