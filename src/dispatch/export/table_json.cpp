#include <algorithm>

#include "dispatch/export/formats.hpp"
#include "dispatch/launches.hpp"
#include "expr/parse.hpp"
#include "expr/print.hpp"
#include "model/regret.hpp"
#include "results/json_document.hpp"
#include "results/json_values.hpp"
#include "support/error.hpp"
#include "support/units.hpp"

namespace ksweep {
namespace {

Json variant_json(const TableVariant& variant) {
  Json object = json_of(variant.name);
  object["require"] = Json::array();
  for (const Expr& condition : variant.all_requirements())
    object["require"].push_back(to_text(condition));
  for (const LaunchText& launch : variant.launches) object["launch"].push_back(json_of(launch));
  for (std::size_t i = 0; i < variant.blocks_per_sm.size(); ++i) {
    if (variant.blocks_per_sm[i])
      object["launch"][i][blocks_per_sm_name] = to_text(variant.blocks_per_sm[i]);
  }
  if (!variant.own_tolerance.empty()) object["tolerance"] = variant.own_tolerance;
  return object;
}

Json tests_json(const AxisTests& tests, const Bindings& axes) {
  Json object = Json::object();
  for (const auto& [axis, test] : tests) {
    Json& bounds = object[axes[axis].name];
    if (test.least) bounds["min"] = *test.least;
    if (test.most) bounds["max"] = *test.most;
    if (test.step > 1) bounds["step"] = test.step;
    if (test.is) bounds["is"] = *test.is;
    if (!test.is_not.empty()) bounds["is_not"] = test.is_not;
  }
  return object;
}

Json rule_json(const Rule& rule, const Bindings& axes) {
  Json object = {{"when", tests_json(rule.when, axes)}, {"picks", rule.picks}};
  if (!rule.costs.empty()) object["costs"] = rule.costs;
  if (rule.exact) object["exact"] = true;
  return object;
}

Json cost_json(const Cost& cost) {
  Json features = Json::array();
  for (const auto& [name, formula] : cost.features)
    features.push_back(Json::array({name, to_text(formula)}));
  return {{"features", features}, {"time", to_text(cost.time)}, {"unit_us", cost.unit_us}};
}

Json expected_json(const ExpectedRegret& expected) {
  return {{"mean", rounded(expected.mean, 3)},
          {"p95", rounded(expected.p95, 3)},
          {"single_variant_mean", rounded(expected.single_variant_mean, 3)}};
}

Json measured_json(const MeasuredShape& shape) {
  Json object = {{"shape", json_of(shape.shape)}, {"pick", nullptr}, {"winner", nullptr}};
  if (shape.weight) object["weight"] = *shape.weight;
  if (shape.winner) {
    Json& winner = object["winner"] = json_of(*shape.winner);
    winner["time_us"] = shape.winner_us;
    for (const Geometry& launch : shape.winner_launches)
      winner["launch"].push_back(json_of(launch));
  }
  if (shape.pick) {
    object.update({{"pick", *shape.pick},
                   {"pick_us", shape.pick_us},
                   {"regret", rounded(regret_of(shape.pick_us, shape.winner_us), 3)}});
  }
  return object;
}

template <typename Item, typename Render>
std::string list_member(std::string_view key, const std::vector<Item>& items,
                        const Render& render) {
  Strings lines;
  for (const Item& item : items) lines.push_back(one_line(render(item)));
  return fmt::format("\"{}\": {}", key, json_block("[]", lines, 3));
}

Expr read_formula(const std::string& text) {
  try {
    return parse_expression(text);
  } catch (const ExprError& error) {
    throw std::invalid_argument(fmt::format("`{}`: {}", shorten(text, 200), error.what()));
  }
}

TableVariant read_table_variant(const Json& object) {
  TableVariant variant{read_variant_name(object)};
  for (const std::string text : object.at("require")) variant.require.push_back(read_formula(text));
  for (const Json& launch : member_or_empty(object, "launch")) {
    variant.launches.push_back(read_launch_text(launch));
    for_each_formula(variant.launches.back(), read_formula);
    const auto occupancy = optional_at<std::string>(launch, blocks_per_sm_name.c_str());
    variant.blocks_per_sm.push_back(occupancy ? read_formula(*occupancy) : nullptr);
  }
  member_or_empty(object, "tolerance").get_to(variant.own_tolerance);
  return variant;
}

std::size_t read_pick(const Json& pick, const DeviceTable& device) {
  if (pick.is_number_unsigned() && pick < device.variants.size()) return pick;
  throw std::invalid_argument(fmt::format("there is no variant {}", pick.dump()));
}

AxisTests read_tests(const Json& object, const Bindings& axes) {
  AxisTests tests;
  for (const auto& [name, bounds] : object.items()) {
    const std::size_t axis = position_of(name, axes);
    if (axis == axes.size())
      throw std::invalid_argument(fmt::format("there is no axis \"{}\"", name));
    tests[axis] = {optional_at<std::int64_t>(bounds, "min"),
                   optional_at<std::int64_t>(bounds, "max"), optional_at<std::string>(bounds, "is"),
                   bounds.value("is_not", Strings()), bounds.value("step", std::int64_t{1})};
    if (tests[axis].step < 1) throw std::invalid_argument("a step is below 1");
  }
  return tests;
}

Rule read_rule(const Json& object, const Bindings& axes, const DeviceTable& device) {
  Rule rule{.when = read_tests(object.at("when"), axes), .exact = object.value("exact", false)};
  for (const Json& pick : object.at("picks")) rule.picks.push_back(read_pick(pick, device));
  for (const Json& cost : member_or_empty(object, "costs")) {
    if (!cost.is_number_unsigned() || cost >= device.costs.size())
      throw std::invalid_argument(fmt::format("there is no cost {}", cost.dump()));
    rule.costs.push_back(cost);
  }
  if (rule.costs.size() > rule.picks.size())
    throw std::invalid_argument("a rule has more costs than picks");
  return rule;
}

Cost read_cost(const Json& object) {
  Cost cost{.time = read_formula(object.at("time")), .unit_us = object.at("unit_us")};
  for (const Json& feature : object.at("features"))
    cost.features.emplace_back(feature.at(0).get<std::string>(), read_formula(feature.at(1)));
  return cost;
}

MeasuredShape read_measured(const Json& object, const Bindings& axes, const DeviceTable& device) {
  const auto values = in_order_of(axes, read_bindings(object.at("shape")));
  if (!values) throw std::invalid_argument("a shape does not have the table's axes");
  MeasuredShape shape{.shape = *values, .weight = read_weight(object)};
  if (const Json& winner = object.at("winner"); !winner.is_null()) {
    shape.winner = read_variant_name(winner);
    shape.winner_us = winner.at("time_us");
    for (const Json& launch : member_or_empty(winner, "launch"))
      shape.winner_launches.push_back(read_launch_geometry(launch));
  }
  if (!object.at("pick").is_null()) {
    shape.pick = read_pick(object["pick"], device);
    shape.pick_us = object.at("pick_us");
  }
  return shape;
}

}  // namespace

std::string table_json(const Table& table) {
  Strings devices;
  for (const DeviceTable& device : table.devices) {
    Strings lines = member_lines({{"environment", json_of(device.environment)}});
    if (device.expected)
      lines.push_back("\"expected_regret\": " + one_line(expected_json(*device.expected)));
    lines.push_back(list_member("covers", device.covered,
                                [&](const AxisTests& box) { return tests_json(box, table.axes); }));
    lines.push_back(list_member("variants", device.variants, variant_json));
    lines.push_back(list_member("rules", device.rules,
                                [&](const Rule& rule) { return rule_json(rule, table.axes); }));
    if (!device.costs.empty()) lines.push_back(list_member("costs", device.costs, cost_json));
    std::vector<MeasuredShape> timed = device.shapes;
    std::erase_if(timed, [](const MeasuredShape& one) { return one.pick && one.pick_us == 0; });
    lines.push_back(list_member("shapes", timed, measured_json));
    devices.push_back(one_line(device.environment.device) + ": " + json_block("{}", lines, 2));
  }
  const bool has_costs = std::any_of(table.devices.begin(), table.devices.end(),
                                     [](const DeviceTable& one) { return !one.costs.empty(); });
  Strings lines = member_lines({{"format", has_costs ? newest_table_format : 1},
                                {"kernel", table.kernel},
                                {"axes", json_of(table.axes)},
                                {"max_regret", rounded(table.max_regret)},
                                {"verified", table.verified},
                                {"source_digests", table.source_digests}});
  if (table.certified) lines.emplace_back("\"certified\": true");
  add_name_lists(lines, table.conditions, table.layout);
  lines.push_back("\"devices\": " + json_block("{}", devices, 1));
  return json_block("{}", lines, 0) + "\n";
}

constexpr std::string_view table_kind = "a table of `ksweep export --format table`";

Table read_table(const fs::path& file) {
  return table_from_json(read_json_document(file, table_kind), file.string());
}

bool is_table(const Json& root) { return root.contains("devices") && root.contains("kernel"); }

Table table_from_json(const Json& root, const std::string& name) {
  if (member_or_empty(root, "devices").empty() || !root.contains("format")) {
    throw InputError("{}: this is no dispatch table: it has no \"devices\"; give {}", name,
                     table_kind);
  }
  if (root["format"] != 1 && root["format"] != newest_table_format) {
    throw InputError("{}: format: this version reads formats 1 and {}; upgrade ksweep", name,
                     newest_table_format);
  }
  Table table;
  reading(name, "its head", [&] {
    table = {root.at("kernel"), read_bindings(root.at("axes")), root.at("max_regret"),
             root.at("verified"), root.at("source_digests")};
    table.certified = root.value("certified", false);
    table.conditions = root.value("conditions", Strings());
    table.layout = root.value("layout", Strings());
    for (const auto& [axis, value] : table.axes) {
      if (!is_axis_value(value))
        throw std::invalid_argument(axis + " is neither an integer nor a string");
    }
  });
  for (const auto& entry : root["devices"].items()) {
    reading(name, "devices." + entry.key(), [&] {
      const Json& object = entry.value();
      DeviceTable& device =
          table.devices.emplace_back(DeviceTable{read_environment(object.at("environment"))});
      device.environment.device = entry.key();
      for (const Json& one : object.at("variants"))
        device.variants.push_back(read_table_variant(one));
      for (const Json& one : member_or_empty(object, "costs"))
        device.costs.push_back(read_cost(one));
      for (const Json& one : member_or_empty(object, "covers"))
        device.covered.push_back(read_tests(one, table.axes));
      if (const Json& figures = member_or_empty(object, "expected_regret"); !figures.empty())
        device.expected = {figures.at("mean"), figures.at("p95"),
                           figures.at("single_variant_mean")};
      for (const Json& one : object.at("rules"))
        device.rules.push_back(read_rule(one, table.axes, device));
      device.index = RuleIndex(device.rules);
      for (const Json& one : object.at("shapes"))
        device.shapes.push_back(read_measured(one, table.axes, device));
    });
  }
  return table;
}

}  // namespace ksweep
