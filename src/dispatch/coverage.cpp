#include "dispatch/coverage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace ksweep {
namespace {

constexpr std::size_t least_scattered_shapes = 100;
constexpr std::size_t least_scattered_values = 12;
constexpr double least_filled_share_of_a_grid = 2.0 / 3;
constexpr std::size_t most_shapes_probed = 50;

// A list of shapes is some axis's values crossed with the rest, or has at most one long axis.
bool is_scattered(const std::vector<ShapeResult>& shapes) {
  std::size_t long_axes = 0;
  for (std::size_t axis = 0; axis < shapes[0].shape.size(); ++axis) {
    std::set<Value> values;
    for (const ShapeResult& one : shapes) values.insert(one.shape[axis].value);
    if (values.size() < 4 || std::holds_alternative<std::string>(*values.begin())) continue;
    std::set<std::string> rests;
    for (const ShapeResult& one : shapes) {
      Bindings rest = one.shape;
      rest[axis].value = std::int64_t{0};
      rests.insert(describe(rest));
    }
    if (static_cast<double>(shapes.size()) >=
        least_filled_share_of_a_grid * static_cast<double>(values.size() * rests.size()))
      return false;
    long_axes += values.size() >= least_scattered_values ? 1 : 0;
  }
  return long_axes >= 2;
}

std::uint64_t magnitude(std::int64_t value) {
  return value < 0 ? 0 - static_cast<std::uint64_t>(value) : value;
}

// Whether `require` lets the table answer between multiples of `divisor`, near measured shapes.
bool picks_between_multiples(const DeviceTable& device, std::size_t axis, std::uint64_t divisor) {
  const std::size_t stride = device.shapes.size() / most_shapes_probed + 1;
  for (std::size_t at = 0; at < device.shapes.size(); at += stride) {
    for (std::uint64_t part = 1; part < 8; ++part) {
      if (part > 1 && divisor % part != 0) continue;
      Bindings shape = device.shapes[at].shape;
      auto& value = std::get<std::int64_t>(shape[axis].value);
      if (value <= 0) continue;
      value -= static_cast<std::int64_t>(part == 1 ? 1 : divisor / part);
      if (device.select(shape)) return true;
    }
  }
  return false;
}

}  // namespace

bool is_dense(const Results& results) {
  return !range_boxes(results).empty() ||
         (results.shapes.size() >= least_scattered_shapes && is_scattered(results.shapes));
}

std::vector<AxisTests> range_boxes(const Results& results) {
  std::vector<AxisTests> boxes;
  for (const Region& region : results.ranges) {
    if (region.ranges.empty()) continue;
    AxisTests box = tests_for(region.corner, results.conditions);
    for (const AxisRange& range : region.ranges) {
      if (box.contains(range.axis))
        box[range.axis] = {.least = range.least, .most = range.most, .step = range.step};
    }
    if (std::count(boxes.begin(), boxes.end(), box) == 0) boxes.push_back(std::move(box));
  }
  return boxes;
}

std::vector<AxisTests> covered_boxes(const Results& results, const DeviceTable& table) {
  const std::vector<AxisTests> ranges = range_boxes(results);
  std::vector<bool> is_measured(ranges.size());
  std::map<Strings, AxisTests> by_strings;
  for (const MeasuredShape& measured : table.shapes) {
    if (!measured.pick) continue;
    bool is_in_a_range = false;
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      if (all_hold(ranges[i], measured.shape)) is_measured[i] = is_in_a_range = true;
    }
    if (is_in_a_range) continue;
    const AxisTests own = tests_for(measured.shape, results.conditions);
    Strings strings;
    for (const auto& test : own) strings.push_back(test.second.is.value_or(""));
    for (auto& [axis, test] : by_strings.try_emplace(strings, own).first->second) {
      test.least = std::min(test.least, own.at(axis).least);
      test.most = std::max(test.most, own.at(axis).most);
    }
  }
  std::vector<AxisTests> boxes;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    if (is_measured[i]) boxes.push_back(ranges[i]);
  }
  for (auto& listed : by_strings) boxes.push_back(std::move(listed.second));
  return boxes;
}

Strings warnings_of_multiples(const Table& table) {
  Strings warnings;
  for (const DeviceTable& device : table.devices) {
    for (std::size_t axis = 0; axis < table.axes.size(); ++axis) {
      if (std::holds_alternative<std::string>(table.axes[axis].value)) continue;
      std::uint64_t divisor = 0;
      bool varies = false;
      for (const MeasuredShape& one : device.shapes) {
        divisor = std::gcd(divisor, magnitude(std::get<std::int64_t>(one.shape[axis].value)));
        varies |= one.shape[axis] != device.shapes[0].shape[axis];
      }
      // A range's step is the user's own word that other values do not occur.
      const bool is_by_steps = std::any_of(
          device.covered.begin(), device.covered.end(),
          [&](const AxisTests& box) { return box.contains(axis) && box.at(axis).step > 1; });
      if (!varies || divisor < 2 || is_by_steps || !picks_between_multiples(device, axis, divisor))
        continue;
      const std::string warning = fmt::format(
          "{0} was verified only at multiples of {1}, so a pick may be wrong at other values; "
          "sweep one of those too, or require {0} % {1} == 0",
          table.axes[axis].name, divisor);
      if (!contains(warnings, warning)) warnings.push_back(warning);
    }
  }
  return warnings;
}

}  // namespace ksweep
