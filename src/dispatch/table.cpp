#include "dispatch/table.hpp"

#include <algorithm>

namespace ksweep {

bool TableVariant::is_valid(const Scope& shape) const {
  return std::all_of(require.begin(), require.end(),
                     [&](const Expr& one) { return holds_safely(one, shape); });
}

bool AxisTest::holds(const Value& value) const {
  if (const auto* number = std::get_if<std::int64_t>(&value)) {
    return *number >= least.value_or(*number) && *number <= most.value_or(*number);
  }
  const auto& text = std::get<std::string>(value);
  return is ? text == *is : std::find(is_not.begin(), is_not.end(), text) == is_not.end();
}

bool Rule::covers(const Bindings& shape) const {
  return std::all_of(when.begin(), when.end(),
                     [&](const auto& test) { return test.second.holds(shape[test.first].value); });
}

std::optional<std::size_t> select_among(const std::vector<Rule>& rules,
                                        const std::vector<TableVariant>& variants,
                                        const Bindings& shape) {
  const auto rule =
      std::find_if(rules.begin(), rules.end(), [&](const Rule& one) { return one.covers(shape); });
  if (rule == rules.end()) return std::nullopt;
  const Scope scope = scope_of(shape);
  for (const std::size_t pick : rule->picks) {
    if (variants[pick].is_valid(scope)) return pick;
  }
  return std::nullopt;
}

std::optional<std::size_t> DeviceTable::select(const Bindings& shape) const {
  return select_among(rules, variants, shape);
}

const DeviceTable* Table::find(std::string_view device) const {
  for (const DeviceTable& one : devices) {
    if (one.environment.device == device) return &one;
  }
  return nullptr;
}

const DeviceTable* Table::find_or_only(std::string_view device) const {
  return devices.size() == 1 ? devices.data() : find(device);
}

std::optional<VariantName> Table::pick_at(const DeviceTable& device, const Bindings& shape) const {
  Bindings values = axes;
  for (auto& [axis, value] : values) {
    const Value* given = find_value(shape, axis);
    if (given != nullptr && given->index() == value.index()) value = *given;
  }
  const auto pick = device.select(values);
  return pick ? std::optional(device.variants[*pick].name) : std::nullopt;
}

Bindings without_conditions(Bindings shape, const Strings& conditions, const Bindings& defaults) {
  for (auto& [axis, value] : shape) {
    if (std::count(conditions.begin(), conditions.end(), axis) > 0)
      value = *find_value(defaults, axis);
  }
  return shape;
}

Scope scope_of(const Bindings& shape) {
  Scope scope;
  scope.set_all(shape);
  return scope;
}

}  // namespace ksweep
