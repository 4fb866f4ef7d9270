#include "config/sweep.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "config/named_files.hpp"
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

void read_grid(const Field& grid, const Shape& defaults, ShapeList& list) {
  std::vector<AxisValues> axes;
  double weight = 1;
  for (const Field& field : grid.members()) {
    if (field.name() == "weight") {
      weight = field.number();
      list.is_weighted = true;
      continue;
    }
    AxisValues axis{axis_position(defaults, field.name(), field), {}};
    for (const Field& item : field.items()) {
      axis.values.push_back(read_axis_value(item, defaults[axis.axis].value));
    }
    if (axis.values.empty()) field.fail("the list is empty; give at least one value");
    axes.push_back(std::move(axis));
  }
  check_count(1, axes, grid);
  for (Shape& shape : cross(defaults, axes)) list.add(std::move(shape), weight, grid);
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
  for (const Field& item : field.items()) read_grid(item, defaults, list);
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

ShapeList with_shape_flags(const ShapeList& list, const Strings& flags, const Sweep& sweep) {
  std::vector<AxisValues> axes;
  std::set<std::size_t> seen;
  for (const std::string& flag : flags) {
    const AxisValues& given =
        axes.emplace_back(read_shape_flag(flag, sweep.kernel.default_shape, sweep.file));
    if (!seen.insert(given.axis).second) {
      throw InputError("--shape {}: the axis is given twice; list its values in one flag", flag);
    }
  }
  const Location where{sweep.file.string(), "--shape"};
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
  const ShapeList chosen = shape_flags.empty() ? list : with_shape_flags(list, shape_flags, sweep);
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
