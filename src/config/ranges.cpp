#include "config/ranges.hpp"

namespace ksweep {
namespace {

// Draws go through doubles, which hold every integer up to here.
constexpr std::int64_t largest_bound = std::int64_t{1} << 52;

std::int64_t read_bound(const Field& field) {
  if (field.is_list() || field.is_object() || !std::holds_alternative<std::int64_t>(field.scalar()))
    field.fail_kind("an integer");
  const std::int64_t value = std::get<std::int64_t>(field.scalar());
  if (value < -largest_bound || value > largest_bound)
    field.fail("{} is past the limit of 2^52; give a smaller one", value);
  return value;
}

std::int64_t multiple_below(std::int64_t value, std::int64_t step) {
  return value - (value % step + step) % step;
}

}  // namespace

AxisRange read_range(const Field& field, std::size_t axis, const Shape& defaults) {
  if (!std::holds_alternative<std::int64_t>(defaults[axis].value))
    field.fail("only an integer axis has a range; list this one's values");
  field.allow_only({"min", "max", "step", "scale"});
  const std::int64_t least = read_bound(field.require("min", "1"));
  const std::int64_t most = read_bound(field.require("max", "2048"));
  if (least > most)
    field.fail(R"(the range is empty: "min" {} is above "max" {}; swap them)", least, most);
  AxisRange range{axis};
  if (const auto step = field.find("step")) {
    range.step = read_bound(*step);
    if (range.step < 1) step->fail("the step is {}; give 1 or more", range.step);
  }
  range.least = -multiple_below(-least, range.step);
  range.most = multiple_below(most, range.step);
  if (range.least > range.most) {
    field.fail("no multiple of the step {} lies from {} to {}; widen the range, or lower the step",
               range.step, least, most);
  }
  if (const auto scale = field.find("scale"))
    range.is_linear = scale->one_of({"log", "linear"}) == 1;
  return range;
}

std::vector<Shape> corners_of(const Region& region) {
  constexpr std::size_t most_crossed = 3;
  std::vector<Shape> corners = {region.corner};
  if (region.ranges.size() > most_crossed) corners.push_back(region.corner);
  for (const AxisRange& range : region.ranges) {
    if (region.ranges.size() > most_crossed) {
      corners.back()[range.axis].value = range.most;
    } else if (range.most > range.least) {
      for (Shape shape : std::vector(corners)) {
        shape[range.axis].value = range.most;
        corners.push_back(std::move(shape));
      }
    }
  }
  return corners;
}

}  // namespace ksweep
