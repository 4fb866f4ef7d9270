#include "model/region.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/text.hpp"

namespace ksweep {

bool holds_shape(const Region& region, const Bindings& shape) {
  auto range = region.ranges.begin();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (range == region.ranges.end() || range->axis != axis) {
      if (shape[axis].value != region.corner[axis].value) return false;
      continue;
    }
    const std::int64_t value = std::get<std::int64_t>(shape[axis].value);
    if (value < range->least || value > range->most || value % range->step != 0) return false;
    ++range;
  }
  return true;
}

bool is_corner(const std::vector<Region>& regions, const Bindings& shape) {
  const auto is_at_an_end = [&](const AxisRange& range) {
    const Value& value = shape[range.axis].value;
    return value == Value(range.least) || value == Value(range.most);
  };
  return std::any_of(regions.begin(), regions.end(), [&](const Region& region) {
    return holds_shape(region, shape) &&
           std::all_of(region.ranges.begin(), region.ranges.end(), is_at_an_end);
  });
}

std::string describe(const Region& region) {
  Strings parts;
  for (const Binding& axis : region.corner) parts.push_back(describe(Bindings{axis}));
  for (const AxisRange& range : region.ranges) {
    parts[range.axis] +=
        fmt::format("..{}{}{}", range.most, range.step > 1 ? fmt::format("/{}", range.step) : "",
                    range.is_linear ? " (linear)" : "");
  }
  return join(parts, " ");
}

}  // namespace ksweep
