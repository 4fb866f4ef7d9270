#include <fmt/format.h>

#include <algorithm>

#include "dispatch/export/cpp_rules.hpp"
#include "dispatch/export/formats.hpp"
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

struct Geometry {{
  std::array<std::int64_t, 3> grid, block, cluster;
  std::int64_t shared_memory;  // Dynamic, in bytes.
  bool pdl, cooperative;
}};

namespace detail {{

using Int = std::int64_t;

// Arithmetic that clears `ok` in place of overflowing or dividing by zero.
struct Checked {{
  bool ok = true;
{helpers}}};

{requirements}{costs}{rules}constexpr int index_for(const Shape& shape) {{
{devices}  return -1;
}}

constexpr std::optional<Geometry> geometry_for([[maybe_unused]] const Shape& shape, [[maybe_unused]] int step,
                                               [[maybe_unused]] int index, [[maybe_unused]] Checked& checked) {{
{geometries}  return std::nullopt;
}}

}}  // namespace detail

// Nothing where no variant is valid, or the device was not measured.
constexpr std::optional<Variant> select(Shape shape) {{
  const int index = detail::index_for(shape);
  if (index < 0) return std::nullopt;
  return variants[static_cast<std::size_t>(index)];
}}

// Whether the shape lies inside what was measured. Outside, a pick is valid but may be slow.
constexpr bool covers([[maybe_unused]] Shape shape) {{
{covered}  return false;
}}

// How to launch the selected variant, or one step of a variant with several kernels. Nothing past
// its last step, where there is no pick, or where the sizes do not follow from the shape alone.
constexpr std::optional<Geometry> launch(Shape shape, int step = 0) {{
  detail::Checked checked;
  const auto geometry = detail::geometry_for(shape, step, detail::index_for(shape), checked);
  return checked.ok ? geometry : std::nullopt;
}}

// A variant as a type, whose members can be template arguments.
template <int Index>
struct Pick {{
  static constexpr int index = Index;
  static constexpr auto implementation = variants[Index].implementation;
{pick_members}}};

// Calls `call(Pick<i>{{}})` for the selected variant; false where there is none. For example:
//   dispatch(shape, [&](auto pick) {{ kernel<pick.BLOCK><<<grid, pick.BLOCK>>>(x, y); }});
template <typename Call>
constexpr bool dispatch(Shape shape, [[maybe_unused]] Call&& call) {{
  switch (detail::index_for(shape)) {{
{cases}    default: return false;
  }}
}}

}}  // namespace {space}
)";

constexpr std::string_view cpp_cheapest = R"(struct Offer {
  int index;
  Int cost;
  bool (*is_valid)(const Shape&);
};

constexpr bool always(const Shape&) { return true; }

// The valid offer that costs least, and the first of several that cost the same.
template <int Count>
constexpr int cheapest_valid(const Shape& shape, const Offer (&offers)[Count]) {
  int best = -1;
  for (int i = 0; i < Count; ++i) {
    if ((best < 0 || offers[i].cost < offers[best].cost) && offers[i].is_valid(shape)) best = i;
  }
  return best < 0 ? -1 : offers[best].index;
}

// The same, without a branch where all offers that have a cost are known to be valid.
template <typename... Offers>
[[gnu::always_inline]] constexpr int cheapest(const Shape& shape, bool are_valid, Offer best,
                                              Offers... others) {
  if (!are_valid) return cheapest_valid(shape, {best, others...});
  ((best.index += (others.cost < best.cost) * (others.index - best.index),
    best.cost = (std::min)(best.cost, others.cost)), ...);
  return best.index;
}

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

std::string cpp_costs(const DeviceTable& device, std::size_t first, CodeWriter& writer) {
  std::string text;
  const Strings owners = cost_owners(device);
  for (std::size_t i = 0; i < device.costs.size(); ++i) {
    const auto [locals, value] = writer.cost(device.costs[i]);
    std::string body;
    for (const auto& [name, code] : locals)
      body += fmt::format("  [[maybe_unused]] const Int {} = {};\n", name, code);
    text += fmt::format(
        "// {}\n[[gnu::always_inline]] constexpr Int cost_{}([[maybe_unused]] const Shape& shape) "
        "{{\n  Checked "
        "checked;\n{}"
        "  const Int time = {};\n  return checked.ok ? time : INT64_MAX;\n}}\n\n",
        owners[i], first + i, body, value);
  }
  return text;
}

std::string cpp_geometries(const DeviceTable& device, const std::vector<std::size_t>& positions,
                           CodeWriter& writer) {
  std::string text;
  for (std::size_t i = 0; i < device.variants.size(); ++i) {
    const std::vector<Strings> launches = writer.geometries(device.variants[i]);
    for (std::size_t step = 0; step < launches.size(); ++step) {
      if (launches[step].empty()) continue;
      const auto three = [&](std::ptrdiff_t first) {
        return join({launches[step].begin() + first, launches[step].begin() + first + 3});
      };
      text += fmt::format(
          "    if (index == {} && step == {})\n      return Geometry{{{{{}}}, {{{}}}, {{{}}}, "
          "{}, ({}) != 0, ({}) != 0}};\n",
          positions[i], step, three(0), three(3), three(6), launches[step][9], launches[step][10],
          launches[step][11]);
    }
  }
  return text;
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
    cases += fmt::format("    case {0}: call(Pick<{0}>{{}}); return true;\n", i);
  }

  CodeWriter conditions(table, Language::cpp, axes);
  std::string costs;
  std::string rules;
  std::string devices;
  std::string geometries;
  std::string covered;
  for (std::size_t i = 0, first_cost = 0; i < table.devices.size(); ++i) {
    const DeviceTable& device = table.devices[i];
    costs += cpp_costs(device, first_cost, conditions);
    rules +=
        fmt::format("constexpr int rules_{}([[maybe_unused]] const Shape& shape) {{\n{}{}}}\n\n", i,
                    device.costs.empty() ? "" : "  [[maybe_unused]] Checked checked;\n",
                    cpp_rules(device, list.positions[i], first_cost, conditions));
    first_cost += device.costs.size();
    const std::string if_on_it = fmt::format(
        "  if ({}shape.device == {})", table.devices.size() == 1 ? "shape.device.empty() || " : "",
        cpp_literal(device.environment.device));
    devices += fmt::format("{} return rules_{}(shape);\n", if_on_it, i);
    const auto add_block = [&](std::string& text, const std::string& body) {
      if (!body.empty()) text += fmt::format("{} {{\n{}  }}\n", if_on_it, body);
    };
    add_block(geometries, cpp_geometries(device, list.positions[i], conditions));
    std::string boxes;
    for (const std::string& box : conditions.covered(device))
      boxes += fmt::format("    if ({}) return true;\n", box);
    add_block(covered, boxes);
  }
  if (!costs.empty()) costs += cpp_cheapest;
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
                     arg("costs", costs), arg("rules", rules), arg("geometries", geometries),
                     arg("covered", covered), arg("devices", devices),
                     arg("pick_members", pick_members), arg("cases", cases));
}

}  // namespace ksweep
