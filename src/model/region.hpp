#pragma once

#include <vector>

#include "expr/value.hpp"

namespace ksweep {

/// The multiples of `step` from `least` to `most`, which are themselves multiples.
struct AxisRange {
  std::size_t axis = 0;  ///< Its position in a shape.
  std::int64_t least = 0;
  std::int64_t most = 0;
  std::int64_t step = 1;
  bool is_linear = false;  ///< Otherwise traffic is uniform in the logarithm.

  bool operator==(const AxisRange&) const = default;
};

/// The shapes that are `corner` but for the axes that have a range.
struct Region {
  Bindings corner;  ///< With each ranged axis at its least.
  std::vector<AxisRange> ranges{};
  double weight = 1;  ///< Its share of the traffic, in any unit.

  bool operator==(const Region&) const = default;
};

}  // namespace ksweep
