#include "results/json_values.hpp"

#include "support/error.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace ksweep {

const Json& member_or_empty(const Json& object, const char* key) {
  static const Json empty = Json::object();
  const auto found = object.find(key);
  return found == object.end() ? empty : *found;
}

void reading(const std::string& file, const std::string& key, const std::function<void()>& read,
             std::string_view writer) {
  const auto fail = [&](std::string_view problem) {
    throw InputError("{}: {}: {}; restore the file, or write it again with {}", file, key,
                     shorten(problem, 300), writer);
  };
  try {
    read();
  } catch (const Json::exception& error) {
    const std::string_view text = error.what();
    fail(text.substr(text.find(' ') + 1));
  } catch (const std::invalid_argument& error) {
    fail(error.what());
  }
}

std::optional<double> read_weight(const Json& shape) {
  const auto weight = optional_at<double>(shape, "weight");
  if (weight && !(*weight >= 0 && *weight < 1e30))
    throw std::invalid_argument(fmt::format("{} is no \"weight\"", *weight));
  return weight;
}

Bindings read_bindings(const Json& object) {
  if (!object.is_object()) throw std::invalid_argument("expected an object of names and values");
  Bindings bindings;
  bindings.reserve(object.size());
  for (const auto& [name, value] : object.get_ref<const Json::object_t&>()) {
    bindings.push_back({name, value_from_json(value)});
  }
  return bindings;
}

VariantName read_variant_name(const Json& object) {
  return {object.at("implementation"), read_bindings(member_or_empty(object, "parameters"))};
}

Ceilings read_ceilings(const Json& object) {
  return {object.at("read_gb_per_s"), object.at("read_write_gb_per_s"),
          object.at("fp32_tflop_per_s"), object.at("matrix_tflop_per_s"),
          object.at("empty_kernel_us")};
}

Environment read_environment(const Json& object) {
  Environment environment{
      object.value("target", ""),         object.at("device"),
      object.value("timer", ""),          object.value("cache", ""),
      object.value("tick_us", 0.0),       object.value("driver", ""),
      object.value("compiler", ""),       read_bindings(member_or_empty(object, "facts")),
      object.value("peak_gb_per_s", 0.0), object.value("peak_fp32_tflop_per_s", 0.0)};
  if (object.contains("ceilings")) environment.ceilings = read_ceilings(object["ceilings"]);
  return environment;
}

LaunchText read_launch_text(const Json& object) {
  return {object.at("entry"),
          object.value("grid", Strings()),
          object.value("block", Strings()),
          object.value("cluster", Strings()),
          object.value("shared_memory", ""),
          object.value("pdl", ""),
          object.value("cooperative", "")};
}

Geometry read_launch_geometry(const Json& object) {
  return {object.at("grid"), object.at("block"), object.at("cluster"), object.at("shared_memory")};
}

Json json_of(const LaunchText& launch) {
  Json object = {{"entry", launch.entry}};
  if (!launch.grid.empty()) object.update({{"grid", launch.grid}, {"block", launch.block}});
  if (!launch.cluster.empty()) object["cluster"] = launch.cluster;
  if (!launch.shared_memory.empty()) object["shared_memory"] = launch.shared_memory;
  if (!launch.pdl.empty()) object["pdl"] = launch.pdl;
  if (!launch.cooperative.empty()) object["cooperative"] = launch.cooperative;
  return object;
}

Json json_of(const Geometry& launch) {
  return {{"grid", launch.grid},
          {"block", launch.block},
          {"cluster", launch.cluster},
          {"shared_memory", launch.shared_memory}};
}

std::string one_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json json_of(const Value& value) {
  return std::visit([](const auto& held) { return Json(held); }, value);
}

Json json_of(const Bindings& bindings) {
  Json object = Json::object();
  for (const auto& [name, value] : bindings) object[name] = json_of(value);
  return object;
}

Json json_of(const VariantName& name) {
  return {{"implementation", name.implementation}, {"parameters", json_of(name.parameters)}};
}

Json json_of(const Ceilings& ceilings) {
  return {{"read_gb_per_s", rounded(ceilings.read_gb_per_s, 4)},
          {"read_write_gb_per_s", rounded(ceilings.read_write_gb_per_s, 4)},
          {"fp32_tflop_per_s", rounded(ceilings.fp32_tflop_per_s, 4)},
          {"matrix_tflop_per_s", rounded(ceilings.matrix_tflop_per_s, 4)},
          {"empty_kernel_us", rounded(ceilings.empty_kernel_us, 4)}};
}

Json json_of(const Resources& used) {
  return {{"registers", used.registers},
          {"spill_store_bytes", used.spill_store_bytes},
          {"spill_load_bytes", used.spill_load_bytes},
          {"stack_bytes", used.stack_bytes},
          {"static_shared_bytes", used.static_shared_bytes}};
}

Json json_of(const Environment& environment) {
  Json object = {{"target", environment.target},
                 {"device", environment.device},
                 {"timer", environment.timer},
                 {"cache", environment.cache},
                 {"tick_us", rounded(environment.tick_us)}};
  if (!environment.driver.empty()) object["driver"] = environment.driver;
  if (!environment.compiler.empty()) object["compiler"] = environment.compiler;
  if (environment.peak_gb_per_s > 0) {
    object["peak_gb_per_s"] = rounded(environment.peak_gb_per_s, 4);
    object["peak_fp32_tflop_per_s"] = rounded(environment.peak_fp32_tflop_per_s, 4);
  }
  if (environment.ceilings) object["ceilings"] = json_of(*environment.ceilings);
  object["facts"] = json_of(environment.facts);
  return object;
}

std::string json_block(std::string_view brackets, const Strings& lines, std::size_t depth) {
  if (lines.empty()) return std::string(brackets);
  const std::string indent(2 * depth, ' ');
  std::size_t bytes = indent.size() + 4;
  for (const std::string& line : lines) bytes += indent.size() + line.size() + 4;
  std::string text(1, brackets[0]);
  text.reserve(bytes);
  for (const std::string& line : lines) {
    text.append(&line == lines.data() ? "\n  " : ",\n  ").append(indent).append(line);
  }
  text.append("\n").append(indent).push_back(brackets[1]);
  return text;
}

Strings member_lines(const Json& object) {
  Strings lines;
  for (const auto& [key, value] : object.items()) {
    lines.push_back(fmt::format("\"{}\": {}", key, one_line(value)));
  }
  return lines;
}

void add_name_lists(Strings& lines, const Strings& conditions, const Strings& layout) {
  if (!conditions.empty()) lines.push_back("\"conditions\": " + one_line(conditions));
  if (!layout.empty()) lines.push_back("\"layout\": " + one_line(layout));
}

}  // namespace ksweep
