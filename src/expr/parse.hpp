#pragma once

#include <string_view>

#include "expr/syntax.hpp"

namespace ksweep {

/// Throws ExprError, naming the column.
Expr parse_expression(std::string_view text);

}  // namespace ksweep
