#include "dispatch/export/formats.hpp"
#include "expr/parse.hpp"
#include "expr/print.hpp"
#include "model/regret.hpp"
#include "results/json_document.hpp"
#include "results/json_values.hpp"
#include "support/error.hpp"

namespace ksweep {
namespace {

Json variant_json(const TableVariant& variant) {
  Json object = json_of(variant.name);
  object["require"] = Json::array();
  for (const Expr& condition : variant.require) object["require"].push_back(to_text(condition));
  for (const LaunchText& launch : variant.launches) object["launch"].push_back(json_of(launch));
  if (!variant.own_tolerance.empty()) object["tolerance"] = variant.own_tolerance;
  return object;
}

Json rule_json(const Rule& rule, const Bindings& axes) {
  Json object = {{"when", Json::object()}, {"picks", rule.picks}};
  for (const auto& [axis, test] : rule.when) {
    Json& bounds = object["when"][axes[axis].name];
    if (test.least) bounds["min"] = *test.least;
    if (test.most) bounds["max"] = *test.most;
    if (test.is) bounds["is"] = *test.is;
    if (!test.is_not.empty()) bounds["is_not"] = test.is_not;
  }
  if (rule.exact) object["exact"] = true;
  return object;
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

TableVariant read_table_variant(const Json& object) {
  TableVariant variant{read_variant_name(object)};
  for (const std::string text : object.at("require")) {
    try {
      variant.require.push_back(parse_expression(text));
    } catch (const ExprError& error) {
      throw std::invalid_argument(fmt::format("`{}`: {}", text, error.what()));
    }
  }
  for (const Json& launch : member_or_empty(object, "launch"))
    variant.launches.push_back(read_launch_text(launch));
  member_or_empty(object, "tolerance").get_to(variant.own_tolerance);
  return variant;
}

std::size_t read_pick(const Json& pick, const DeviceTable& device) {
  if (pick.is_number_unsigned() && pick < device.variants.size()) return pick;
  throw std::invalid_argument(fmt::format("there is no variant {}", pick.dump()));
}

Rule read_rule(const Json& object, const Bindings& axes, const DeviceTable& device) {
  Rule rule{.exact = object.value("exact", false)};
  for (const auto& [name, bounds] : object.at("when").items()) {
    std::size_t axis = 0;
    while (axis < axes.size() && axes[axis].name != name) ++axis;
    if (axis == axes.size())
      throw std::invalid_argument(fmt::format("there is no axis \"{}\"", name));
    rule.when[axis] = {optional_at<std::int64_t>(bounds, "min"),
                       optional_at<std::int64_t>(bounds, "max"),
                       optional_at<std::string>(bounds, "is"), bounds.value("is_not", Strings())};
  }
  for (const Json& pick : object.at("picks")) rule.picks.push_back(read_pick(pick, device));
  return rule;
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
    lines.push_back(list_member("variants", device.variants, variant_json));
    lines.push_back(list_member("rules", device.rules,
                                [&](const Rule& rule) { return rule_json(rule, table.axes); }));
    lines.push_back(list_member("shapes", device.shapes, measured_json));
    devices.push_back(one_line(device.environment.device) + ": " + json_block("{}", lines, 2));
  }
  Strings lines = member_lines({{"format", table_format},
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

Table read_table(const fs::path& file) {
  constexpr std::string_view kind = "a table of `ksweep export --format table`";
  const std::string name = file.string();
  const Json root = read_json_document(file, kind);
  if (member_or_empty(root, "devices").empty() || !root.contains("format")) {
    throw InputError("{}: this is no dispatch table: it has no \"devices\"; give {}", name, kind);
  }
  if (root["format"] != table_format) {
    throw InputError("{}: format: this version reads format {}; upgrade ksweep", name,
                     table_format);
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
