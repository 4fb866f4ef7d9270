#include "config/sweep.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "config/named_files.hpp"
#include "config/ranges.hpp"
#include "config/read_kernel.hpp"
#include "config/shapes_file.hpp"
#include "model/counter_sets.hpp"
#include "support/number.hpp"

namespace ksweep {
namespace {

struct AxisValues {
  std::size_t axis;
  std::vector<Value> values;
};

void check_count(std::size_t shapes, const std::vector<AxisValues>& axes, const Location& where) {
  auto count = static_cast<double>(shapes);
  for (const AxisValues& axis : axes) count *= static_cast<double>(axis.values.size());
  if (count > most_shapes) {
    where.fail("{:.0f} shapes are past the limit of {}; use fewer, or split the sweep", count,
               most_shapes);
  }
}

// The shape with every combination of `axes`; the last axis varies fastest.
std::vector<Shape> cross(const Shape& base, const std::vector<AxisValues>& axes) {
  std::vector<Shape> shapes = {base};
  for (const auto& [axis, values] : axes) {
    std::vector<Shape> crossed;
    for (const Shape& shape : shapes) {
      for (const Value& value : values) crossed.emplace_back(shape)[axis].value = value;
    }
    shapes = std::move(crossed);
  }
  return shapes;
}

// A listed shape is a region without ranges.
void read_grid(const Field& grid, const Shape& defaults, ShapeList& list,
               std::vector<Region>& regions) {
  std::vector<AxisValues> axes;
  std::vector<AxisRange> ranges;
  double weight = 1;
  for (const Field& field : grid.members()) {
    if (field.name() == "weight") {
      weight = field.number();
      list.is_weighted = true;
      continue;
    }
    AxisValues axis{axis_position(defaults, field.name(), field), {}};
    if (field.is_object()) {
      axis.values = {ranges.emplace_back(read_range(field, axis.axis, defaults)).least};
      axes.push_back(std::move(axis));
      continue;
    }
    for (const Field& item : field.items()) {
      axis.values.push_back(read_axis_value(item, defaults[axis.axis].value));
    }
    if (axis.values.empty()) field.fail("the list is empty; give at least one value");
    axes.push_back(std::move(axis));
  }
  check_count(1, axes, grid);
  std::sort(ranges.begin(), ranges.end(),
            [](const AxisRange& a, const AxisRange& b) { return a.axis < b.axis; });
  for (const Shape& shape : cross(defaults, axes)) {
    list.add(shape, weight, grid);
    regions.push_back({shape, ranges, weight});
  }
}

ShapeList read_shapes(const Field& field, const Shape& defaults, Sweep& sweep) {
  if (field.is_text()) {
    sweep.shapes_file = field.existing_file();
    return read_shapes_file(sweep.shapes_file, defaults, sweep.warnings);
  }
  if (!field.is_object() && (!field.is_list() || field.item_count() == 0)) {
    field.fail_kind(
        R"(a grid such as {"batch": [1, 2]}, a list such as [{"batch": 1}], or a CSV file's path)");
  }
  ShapeList list;
  for (const Field& item : field.items()) read_grid(item, defaults, list, sweep.ranges);
  return list;
}

AxisValues read_shape_flag(const std::string& flag, const Shape& defaults, const fs::path& file) {
  const Location where{file.string(), "--shape " + shorten(flag, 80)};
  const auto equals = flag.find('=');
  if (equals == std::string::npos) where.fail("write it as AXIS=VALUE,VALUE, such as batch=1,8");
  AxisValues axis{axis_position(defaults, std::string(trim(flag.substr(0, equals))), where), {}};
  for (const std::string& item : split(flag.substr(equals + 1), ',')) {
    const std::string_view text = trim(item);
    if (text.empty()) where.fail("a value is empty; write AXIS=VALUE,VALUE");
    if (std::holds_alternative<std::string>(defaults[axis.axis].value)) {
      axis.values.emplace_back(std::string(text));
      continue;
    }
    const auto number = whole_text_as<std::int64_t>(text);
    if (!number) where.fail("\"{}\" is not a 64-bit integer; this axis takes integers", text);
    axis.values.emplace_back(*number);
  }
  return axis;
}

std::vector<AxisValues> read_shape_flags(const Strings& flags, const Sweep& sweep) {
  std::vector<AxisValues> axes;
  std::set<std::size_t> seen;
  for (const std::string& flag : flags) {
    const AxisValues& given =
        axes.emplace_back(read_shape_flag(flag, sweep.kernel.default_shape, sweep.file));
    if (!seen.insert(given.axis).second) {
      throw InputError("--shape {}: the axis is given twice; list its values in one flag", flag);
    }
  }
  return axes;
}

ShapeList with_shape_flags(const ShapeList& list, const std::vector<AxisValues>& axes,
                           const Location& where) {
  ShapeList rest;
  for (std::size_t i = 0; i < list.shapes().size(); ++i) {
    Shape shape = list.shapes()[i];
    for (const AxisValues& given : axes) shape[given.axis].value = given.values[0];
    rest.add(std::move(shape), list.weight(i), where);
  }
  check_count(rest.shapes().size(), axes, where);
  ShapeList crossed;
  crossed.is_weighted = list.is_weighted;
  for (std::size_t i = 0; i < rest.shapes().size(); ++i) {
    for (Shape& shape : cross(rest.shapes()[i], axes))
      crossed.add(std::move(shape), rest.weight(i), where);
  }
  return crossed;
}

bool has_ranges(const std::vector<Region>& regions) {
  return std::any_of(regions.begin(), regions.end(),
                     [](const Region& region) { return !region.ranges.empty(); });
}

// Nothing when no range is left.
std::vector<Region> ranges_with_shape_flags(std::vector<Region> regions,
                                            const std::vector<AxisValues>& axes,
                                            const Location& where) {
  for (Region& region : regions) {
    for (const AxisValues& given : axes)
      std::erase_if(region.ranges,
                    [&](const AxisRange& range) { return range.axis == given.axis; });
  }
  if (!has_ranges(regions)) return {};
  check_count(regions.size(), axes, where);
  std::vector<Region> crossed;
  for (const Region& region : regions) {
    for (Shape& corner : cross(region.corner, axes))
      crossed.push_back({std::move(corner), region.ranges, region.weight});
  }
  if (crossed.size() > most_regions) {
    where.fail(
        "with ranges, {} combinations of listed values are past the limit of {}; list fewer, or "
        "split the sweep",
        crossed.size(), most_regions);
  }
  if (std::all_of(crossed.begin(), crossed.end(),
                  [](const Region& region) { return region.weight == 0; }))
    where.fail("every weight is 0, so no shape can be drawn; raise one");
  return crossed;
}

ShapeList all_corners(const std::vector<Region>& regions, const Location& where) {
  ShapeList list;
  for (const Region& region : regions) {
    for (Shape& corner : corners_of(region)) list.add(std::move(corner), 1, where);
  }
  return list;
}

Kernel read_kernel_of(const Field& field, TargetTypes targets) {
  if (field.is_object()) return read_kernel(field, targets);
  if (!field.is_text()) field.fail_kind("the path of a kernel config, or the kernel's object");
  const fs::path path = field.existing_file();
  const Json json = read_json_file(path);
  const Field root(json, path);
  root.require("format", "1");
  return read_kernel(root, targets);
}

}  // namespace

std::optional<double> Sweep::weight_of(const Shape& shape) const {
  if (weights.empty()) return std::nullopt;
  const auto found = weights.find(shape_key(shape));
  return found == weights.end() ? 0 : found->second;
}

Sweep read_sweep(const fs::path& file, TargetTypes targets, const Strings& shape_flags) {
  const Json json = read_json_file(file);
  const Field root(json, file);
  if (const auto format = root.find("format")) check_format(*format);
  if (root.find("implementations") && !root.find("kernel")) {
    root.fail(R"(this is a kernel config; run a sweep such as {{"format": 1, "kernel": "{}"}})",
              file.filename().string());
  }
  root.allow_only({"format", "kernel", "shapes", "cache", "counters"});
  root.require("format", "1");

  Sweep sweep;
  sweep.file = file;
  sweep.kernel = read_kernel_of(root.require("kernel", "\"../configs/my_kernel.json\""), targets);
  const auto shapes = root.find("shapes");
  const Shape& defaults = sweep.kernel.default_shape;
  ShapeList list;
  if (shapes) {
    list = read_shapes(*shapes, defaults, sweep);
  } else {
    list.add(defaults, 1, root);
  }
  const Location where{file.string(), shape_flags.empty() ? "shapes" : "--shape"};
  const std::vector<AxisValues> flagged = read_shape_flags(shape_flags, sweep);
  sweep.ranges = ranges_with_shape_flags(std::move(sweep.ranges), flagged, where);
  const ShapeList chosen = !sweep.ranges.empty() ? all_corners(sweep.ranges, where)
                           : flagged.empty()     ? list
                                                 : with_shape_flags(list, flagged, where);
  sweep.shapes = chosen.shapes();
  if (sweep.kernel.runs_commands()) {
    // With the file's own shapes, so that runs of some of them have the same sources.
    std::vector<Shape> all = list.shapes();
    all.insert(all.end(), sweep.shapes.begin(), sweep.shapes.end());
    sweep.kernel.named_files = named_files(sweep.kernel, all);
  }
  for (std::size_t i = 0; chosen.is_weighted && i < sweep.shapes.size(); ++i)
    sweep.weights[shape_key(sweep.shapes[i])] = chosen.weight(i);
  for (const Field& words : root.items_of("counters"))
    add_counter_words(words.string(), words, sweep.counters);
  if (const auto cache = root.find("cache")) sweep.cache = cache->choice<CacheMode>();
  return sweep;
}

}  // namespace ksweep
