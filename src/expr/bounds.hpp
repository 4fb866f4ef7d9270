#pragma once

#include <map>

#include "expr/syntax.hpp"

// Interval arithmetic: what can be told of an expression from the bounds of its names.
namespace ksweep {

struct Bounds {
  std::int64_t least = INT64_MIN;
  std::int64_t most = INT64_MAX;
  /// It may overflow, divide by zero or be no integer. The bounds hold wherever it does give one.
  bool may_fail = false;
};

/// Of integers. Other names count as strings.
using NameBounds = std::map<std::string, Bounds>;

/// Never too narrow, and often too wide. A condition is 0 or 1.
Bounds bounds_of(const Expr& expr, const NameBounds& names);

/// Leaves out what cannot matter within the bounds, such as a `min` that never binds.
Expr simplify(const Expr& expr, const NameBounds& names);

}  // namespace ksweep
