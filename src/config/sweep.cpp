#include "config/sweep.hpp"

#include <charconv>
#include <nlohmann/json.hpp>
#include <set>
#include <unordered_set>

#include "config/read_kernel.hpp"

namespace ksweep {
namespace {

struct AxisValues {
  std::size_t axis;
  std::vector<Value> values;
};

std::size_t axis_position(const Shape& defaults, const std::string& name, const Location& where) {
  Strings axes;
  for (const Binding& axis : defaults) {
    if (axis.name == name) return axes.size();
    axes.push_back(axis.name);
  }
  where.fail("the kernel's \"shape\" has no axis \"{}\"; {}", shorten(name, 80),
             suggest(name, axes));
}

Value read_axis_value(const Field& field, const Value& like) {
  if (field.is_list() || field.is_object() || field.scalar().index() != like.index()) {
    field.fail_kind(fmt::format("{}, like the default {}", kind_of(like), to_literal(like)));
  }
  return field.scalar();
}

std::vector<Shape> without_repeats(std::vector<Shape> shapes) {
  std::unordered_set<std::string> seen;
  std::erase_if(shapes, [&](const Shape& shape) {
    std::string key;
    for (const Binding& axis : shape) key += to_literal(axis.value) + ",";
    return !seen.insert(key).second;
  });
  return shapes;
}

// Every shape with every combination of `axes`; the last axis varies fastest.
std::vector<Shape> cross(std::vector<Shape> shapes, const std::vector<AxisValues>& axes,
                         const Location& where) {
  auto count = static_cast<double>(shapes.size());
  for (const AxisValues& axis : axes) count *= static_cast<double>(axis.values.size());
  if (count > most_shapes) {
    where.fail("{:.0f} shapes are past the limit of {}; use fewer, or split the sweep", count,
               most_shapes);
  }
  for (const auto& [axis, values] : axes) {
    std::vector<Shape> crossed;
    for (const Shape& shape : shapes) {
      for (const Value& value : values) crossed.emplace_back(shape)[axis].value = value;
    }
    shapes = std::move(crossed);
  }
  return shapes;
}

std::vector<Shape> read_grid(const Field& grid, const Shape& defaults) {
  std::vector<AxisValues> axes;
  for (const Field& field : grid.members()) {
    AxisValues axis{axis_position(defaults, field.name(), field), {}};
    for (const Field& item : field.items()) {
      axis.values.push_back(read_axis_value(item, defaults[axis.axis].value));
    }
    if (axis.values.empty()) field.fail("the list is empty; give at least one value");
    axes.push_back(std::move(axis));
  }
  return cross({defaults}, axes, grid);
}

std::vector<Shape> read_shapes(const Field& field, const Shape& defaults) {
  if (field.is_object()) return read_grid(field, defaults);
  if (!field.is_list() || field.item_count() == 0) {
    field.fail_kind(R"(a grid such as {"batch": [1, 2]}, or a list such as [{"batch": 1}])");
  }
  std::vector<Shape> shapes;
  for (const Field& item : field.items()) {
    for (Shape& shape : read_grid(item, defaults)) shapes.push_back(std::move(shape));
    if (shapes.size() > most_shapes) {
      field.fail("past the limit of {} shapes; use fewer, or split the sweep", most_shapes);
    }
  }
  return shapes;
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
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || end != text.end()) {
      where.fail("\"{}\" is not a 64-bit integer; this axis takes integers", text);
    }
    axis.values.emplace_back(number);
  }
  return axis;
}

void apply_shape_flags(const Strings& flags, Sweep& sweep) {
  std::vector<AxisValues> axes;
  std::set<std::size_t> seen;
  for (const std::string& flag : flags) {
    const AxisValues& given =
        axes.emplace_back(read_shape_flag(flag, sweep.kernel.default_shape, sweep.file));
    if (!seen.insert(given.axis).second) {
      throw InputError("--shape {}: the axis is given twice; list its values in one flag", flag);
    }
    for (Shape& shape : sweep.shapes) shape[given.axis].value = given.values[0];
  }
  sweep.shapes = cross(without_repeats(sweep.shapes), axes, {sweep.file.string(), "--shape"});
}

Kernel read_kernel_of(const Field& field) {
  if (field.is_object()) return read_kernel(field);
  if (!field.is_text()) field.fail_kind("the path of a kernel config, or the kernel's object");
  const fs::path path = field.existing_file();
  const Json json = read_json_file(path);
  const Field root(json, path);
  root.require("format", "1");
  return read_kernel(root);
}

}  // namespace

Sweep read_sweep(const fs::path& file, const Strings& shape_flags) {
  const Json json = read_json_file(file);
  const Field root(json, file);
  if (const auto format = root.find("format")) check_format(*format);
  if (root.find("implementations") && !root.find("kernel")) {
    root.fail(R"(this is a kernel config; run a sweep such as {{"format": 1, "kernel": "{}"}})",
              file.filename().string());
  }
  root.allow_only({"format", "kernel", "shapes", "cache"});
  root.require("format", "1");

  Sweep sweep;
  sweep.file = file;
  sweep.kernel = read_kernel_of(root.require("kernel", "\"../configs/my_kernel.json\""));
  const auto shapes = root.find("shapes");
  const Shape& defaults = sweep.kernel.default_shape;
  sweep.shapes = shapes ? read_shapes(*shapes, defaults) : std::vector<Shape>{defaults};
  if (!shape_flags.empty()) apply_shape_flags(shape_flags, sweep);
  sweep.shapes = without_repeats(std::move(sweep.shapes));
  if (const auto cache = root.find("cache")) sweep.cache = cache->choice<CacheMode>();
  return sweep;
}

}  // namespace ksweep
