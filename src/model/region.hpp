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

  double count() const {
    return (static_cast<double>(most) - static_cast<double>(least)) / static_cast<double>(step) + 1;
  }

  bool operator==(const AxisRange&) const = default;
};

/// The shapes that are `corner` but for the axes that have a range.
struct Region {
  Bindings corner;                  ///< With each ranged axis at its least.
  std::vector<AxisRange> ranges{};  ///< In the order of their axes.
  double weight = 1;                ///< Its share of the traffic, in any unit.

  bool operator==(const Region&) const = default;
};

/// Whether, in one of the regions, each ranged axis of the shape is at an end of its range.
bool is_corner(const std::vector<Region>& regions, const Bindings& shape);

bool holds_shape(const Region& region, const Bindings& shape);

/// "tokens=1..2048 keys=256..65536/64 heads=4"
std::string describe(const Region& region);

}  // namespace ksweep
