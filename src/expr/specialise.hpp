#pragma once

#include <optional>

#include "expr/evaluate.hpp"

namespace ksweep {

/// Puts the known values in, and works out whatever no longer depends on another name.
Expr specialise(const Expr& expr, const Bindings& known);

/// False also where it cannot be evaluated, as after a division by zero.
bool holds_safely(const Expr& condition, const Scope& scope);

/// True only where that is certain: for equal conditions, stricter bounds, and larger divisors.
bool implies(const Expr& stricter, const Expr& looser);

}  // namespace ksweep
