#include <fmt/format.h>

#include <algorithm>

#include "dispatch/export/formats.hpp"
#include "dispatch/export/generated_code.hpp"
#include "dispatch/export/identifiers.hpp"

namespace ksweep {
namespace {

constexpr std::string_view cpp_template = R"({origin}
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace {space} {{

using namespace std::string_view_literals;

struct Shape {{
{shape_members}  std::string_view device = {{}};  // May stay empty while the table holds only one.
}};

// A parameter that the implementation does not have is zero.
struct Variant {{
  std::string_view implementation;
{variant_members}  int index;  // In `variants`.
}};

inline constexpr std::array<Variant, {count}> variants = {{{{
{variants}}}}};

namespace detail {{

using Int = std::int64_t;

// Arithmetic that clears `ok` in place of overflowing or dividing by zero.
struct Checked {{
  bool ok = true;
{helpers}}};

{requirements}{rules}constexpr int index_for(const Shape& shape) {{
{devices}  return -1;
}}

}}  // namespace detail

// Nothing where no variant is valid, or the device was not measured.
constexpr std::optional<Variant> select(Shape shape) {{
  const int index = detail::index_for(shape);
  if (index < 0) return std::nullopt;
  return variants[static_cast<std::size_t>(index)];
}}

// A variant as a type, whose members can be template arguments.
template <int Index>
struct Pick {{
  static constexpr int index = Index;
  static constexpr auto implementation = variants[Index].implementation;
{pick_members}}};

// Calls `launch(Pick<i>{{}})` for the selected variant; false where there is none. For example:
//   dispatch(shape, [&](auto pick) {{ kernel<pick.BLOCK><<<grid, pick.BLOCK>>>(x, y); }});
template <typename Launch>
constexpr bool dispatch(Shape shape, [[maybe_unused]] Launch&& launch) {{
  switch (detail::index_for(shape)) {{
{cases}    default: return false;
  }}
}}

}}  // namespace {space}
)";

// A namespace cannot share its name with a function of the C library.
const std::set<std::string> global_names = {
    "main", "select", "read",   "write",  "index",   "exp",    "log",    "sqrt",  "pow",
    "sin",  "cos",    "tan",    "tanh",   "erf",     "abs",    "div",    "round", "floor",
    "ceil", "time",   "clock",  "rand",   "random",  "remove", "rename", "sleep", "sync",
    "free", "exit",   "memcpy", "memset", "memmove", "gamma",  "norm",   "min",   "max"};
const std::set<std::string> own_names = {"Shape",    "Variant", "Pick",           "Index",
                                         "variants", "device",  "implementation", "index"};

std::string cpp_literal(const Value& value) { return code_literal(value, Language::cpp); }

// A member of Variant. Its type holds every value that any implementation gives it.
struct StructField {
  std::string parameter;
  std::string name;
  Value zero;

  void admit(const Value& value) {
    constexpr std::array width = {1, 2, 0, 3};
    const std::array<Value, 4> zeros = {std::int64_t{0}, 0.0, false, std::string()};
    if (width.at(value.index()) > width.at(zero.index())) zero = zeros.at(value.index());
  }

  std::string literal(const Bindings& parameters) const {
    const Value* value = find_value(parameters, parameter);
    if (value == nullptr || value->index() == zero.index())
      return cpp_literal(value == nullptr ? zero : *value);
    if (std::holds_alternative<std::string>(zero)) return cpp_literal(to_token(*value));
    return cpp_literal(std::holds_alternative<double>(zero) ? Value(as_number(*value))
                                                            : Value(as_integer(*value)));
  }
};

std::string_view cpp_type(const Value& value) {
  constexpr std::array<std::string_view, 4> types = {"std::int64_t", "double", "bool",
                                                     "std::string_view"};
  return types.at(value.index());
}

std::vector<StructField> members_of(const VariantList& list) {
  std::vector<StructField> members;
  Identifiers names(own_names);
  for (const TableVariant* variant : list.variants) {
    for (const Binding& parameter : variant->name.parameters) {
      auto member = std::find_if(members.begin(), members.end(), [&](const StructField& one) {
        return one.parameter == parameter.name;
      });
      if (member == members.end())
        member = members.insert(member, {parameter.name, names.claim(parameter.name), false});
      member->admit(parameter.value);
    }
  }
  return members;
}

std::string cpp_rules(const DeviceTable& device, const std::vector<std::size_t>& positions,
                      ConditionWriter& conditions) {
  std::string text;
  for (const Rule& rule : device.rules) {
    std::string answer;
    std::string otherwise = "-1";
    for (const std::size_t pick : rule.picks) {
      const auto requirement = conditions.requirement_of(device.variants[pick]);
      if (!requirement) {
        otherwise = std::to_string(positions[pick]);
        break;
      }
      answer += fmt::format("meets_{}(shape) ? {} : ", *requirement, positions[pick]);
    }
    if (rule.when.empty()) return fmt::format("{}  return {}{};\n", text, answer, otherwise);
    text += fmt::format("  if ({}) return {}{};\n", conditions.when(rule), answer, otherwise);
  }
  return text + "  return -1;\n";
}

}  // namespace

std::string cpp_header(const Table& table, const std::string& space) {
  Identifiers axis_names({"Shape", "device"});
  Strings axes;
  std::string shape_members;
  for (const auto& [name, value] : table.axes) {
    const std::string member = axis_names.claim(name);
    axes.push_back("shape." + member);
    shape_members += fmt::format("  {} {} = {};\n", cpp_type(value), member, cpp_literal(value));
  }

  const VariantList list(table);
  const std::vector<StructField> members = members_of(list);
  std::string variant_members;
  std::string pick_members;
  for (const StructField& member : members) {
    variant_members += fmt::format("  {} {};\n", cpp_type(member.zero), member.name);
    pick_members +=
        fmt::format("  static constexpr auto {0} = variants[Index].{0};\n", member.name);
  }
  std::string variants;
  std::string cases;
  for (std::size_t i = 0; i < list.variants.size(); ++i) {
    const TableVariant& variant = *list.variants[i];
    Strings values = {cpp_literal(variant.name.implementation)};
    for (const StructField& member : members)
      values.push_back(member.literal(variant.name.parameters));
    variants += fmt::format("    {{{}, {}}},{}\n", join(values), i,
                            variant.own_tolerance.empty() ? "" : "  // own tolerance");
    cases += fmt::format("    case {0}: launch(Pick<{0}>{{}}); return true;\n", i);
  }

  ConditionWriter conditions(table, Language::cpp, axes);
  std::string rules;
  std::string devices;
  for (std::size_t i = 0; i < table.devices.size(); ++i) {
    rules += fmt::format("constexpr int rules_{}([[maybe_unused]] const Shape& shape) {{\n{}}}\n\n",
                         i, cpp_rules(table.devices[i], list.positions[i], conditions));
    devices += fmt::format("  if ({}shape.device == {}) return rules_{}(shape);\n",
                           table.devices.size() == 1 ? "shape.device.empty() || " : "",
                           cpp_literal(table.devices[i].environment.device), i);
  }
  std::string requirements;
  for (std::size_t i = 0; i < conditions.requirements().size(); ++i) {
    requirements += fmt::format(
        "constexpr bool meets_{}([[maybe_unused]] const Shape& shape) {{\n  Checked checked;\n  "
        "return {} && checked.ok;\n}}\n\n",
        i, conditions.requirements()[i]);
  }
  using fmt::arg;
  return fmt::format(cpp_template, arg("origin", "// " + join(origin_lines(table), "\n// ")),
                     arg("space", Identifiers(global_names).claim(space)),
                     arg("shape_members", shape_members), arg("variant_members", variant_members),
                     arg("count", list.variants.size()), arg("variants", variants),
                     arg("helpers", conditions.helpers()), arg("requirements", requirements),
                     arg("rules", rules), arg("devices", devices),
                     arg("pick_members", pick_members), arg("cases", cases));
}

}  // namespace ksweep
