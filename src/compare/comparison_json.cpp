#include "compare/comparison_json.hpp"

#include "results/json_values.hpp"
#include "support/error.hpp"
#include "support/units.hpp"

namespace ksweep {
namespace {

Json rounded_or_null(std::optional<double> value) {
  return value ? Json(rounded(*value, 9)) : Json();
}

Json side_json(const ComparedSide& side) {
  if (!side.variant) return nullptr;
  Json object = json_of(*side.variant);
  if (side.registers)
    object.update({{"registers", *side.registers}, {"spill_bytes", side.spill_bytes.value_or(0)}});
  return object;
}

Json compared_json(const ComparedShape& shape, double margin) {
  const auto& ratio = shape.ratio;
  Json object = {
      {"kernel", shape.kernel},
      {"shape", json_of(shape.shape)},
      {"a_us", rounded_or_null(shape.a.time_us)},
      {"b_us", rounded_or_null(shape.b.time_us)},
      {"ratio", ratio ? rounded_or_null(ratio->value()) : Json()},
      {"interval", ratio ? Json{rounded(ratio->low, 9), rounded(ratio->high, 9)} : Json()},
      {"verdict", name_of(shape.verdict)},
      {"a", side_json(shape.a)},
      {"b", side_json(shape.b)}};
  if (ratio) object["least_change"] = rounded(*shape.least_change(margin), 4);
  if (shape.weight) object["weight"] = *shape.weight;
  if (shape.samples > 0) object["samples"] = shape.samples;
  if (!shape.detail.empty()) object["detail"] = shape.detail;
  return object;
}

ComparedSide read_side(const Json& shape, const char* time_key, const char* key) {
  const Json& object = member_or_empty(shape, key);
  ComparedSide side{optional_at<double>(shape, time_key), std::nullopt,
                    optional_at<std::int64_t>(object, "registers"),
                    optional_at<std::int64_t>(object, "spill_bytes")};
  if (!object.empty()) side.variant = read_variant_name(object);
  return side;
}

ComparedShape read_compared(const Json& object) {
  const auto verdict = enum_named<Change>(object.at("verdict").get<std::string>());
  if (!verdict) throw std::invalid_argument("the \"verdict\" is unknown");
  ComparedShape shape{object.at("kernel"),
                      read_bindings(object.at("shape")),
                      *verdict,
                      read_side(object, "a_us", "a"),
                      read_side(object, "b_us", "b"),
                      std::nullopt,
                      object.value("samples", std::size_t{0}),
                      object.value("detail", ""),
                      read_weight(object)};
  if (const Json& interval = member_or_empty(object, "interval"); !interval.empty()) {
    shape.ratio = {object.at("a_us"), object.at("b_us"), interval.at(0), interval.at(1)};
    for (const double figure :
         {shape.ratio->a_us, shape.ratio->b_us, shape.ratio->low, shape.ratio->high}) {
      if (!(figure > 1e-30 && figure < 1e30))
        throw std::invalid_argument("times and ratios must be above 0");
    }
  }
  return shape;
}

}  // namespace

std::string comparison_json(const Comparison& comparison) {
  Json head = {{"format", comparison_format},
               {"a", comparison.a},
               {"b", comparison.b},
               {"method", comparison.method},
               {"confidence", 1 - joint_alpha},
               {"margin", rounded(comparison.margin)},
               {"geometric_mean", rounded_or_null(comparison.geometric_mean())}};
  if (const ComparedShape* widest = comparison.least_certain())
    head["least_change"] = rounded(*widest->least_change(comparison.margin), 4);
  if (comparison.environment) head["environment"] = json_of(*comparison.environment);
  if (const auto& gate = comparison.gate) {
    head["gate"] = {{"fail_above", rounded(gate->fail_above)},
                    {"allow_missing", gate->allow_missing},
                    {"passed", comparison.gate_failures() == 0}};
    if (gate->unsure_above) head["gate"]["unsure_above"] = rounded(*gate->unsure_above, 9);
  }
  head["differences"] = comparison.differences;
  head["warnings"] = comparison.warnings;
  Strings shapes;
  for (const ComparedShape& shape : comparison.shapes)
    shapes.push_back(one_line(compared_json(shape, comparison.margin)));
  Strings lines = member_lines(head);
  lines.push_back("\"shapes\": " + json_block("[]", shapes, 1));
  return json_block("{}", lines, 0) + "\n";
}

Comparison read_comparison(const StoredFile& stored) {
  const std::string& file = stored.name();
  const Json& root = stored.root();
  if (member_or_empty(root, "format") != comparison_format) {
    throw InputError("{}: format: this version reads format {}; upgrade ksweep", file,
                     comparison_format);
  }
  Comparison comparison;
  reading(file, "its head", [&] {
    comparison = {root.value("a", "A"), root.value("b", "B"), root.value("method", ""),
                  root.value("margin", 0.005)};
    comparison.warnings = root.value("warnings", Strings());
    comparison.differences = root.value("differences", Strings());
    if (root.contains("environment"))
      comparison.environment = read_environment(root["environment"]);
    if (root.contains("gate"))
      comparison.gate = {root["gate"].at("fail_above"), root["gate"].at("allow_missing"),
                         optional_at<double>(root["gate"], "unsure_above")};
  });
  for (const Json& shape : member_or_empty(root, "shapes")) {
    reading(file, fmt::format("shapes[{}]", comparison.shapes.size()),
            [&] { comparison.shapes.push_back(read_compared(shape)); });
  }
  return comparison;
}

}  // namespace ksweep
