#include "dispatch/table.hpp"

#include <algorithm>

namespace ksweep {

std::vector<Expr> TableVariant::all_requirements() const {
  std::vector<Expr> all = require;
  all.insert(all.end(), remote_limits.begin(), remote_limits.end());
  return all;
}

bool TableVariant::is_valid(const Scope& shape) const {
  const auto holds = [&](const Expr& one) { return holds_safely(one, shape); };
  return std::all_of(require.begin(), require.end(), holds) &&
         std::all_of(remote_limits.begin(), remote_limits.end(), holds);
}

bool AxisTest::holds(const Value& value) const {
  if (const auto* number = std::get_if<std::int64_t>(&value)) {
    return *number >= least.value_or(*number) && *number <= most.value_or(*number) &&
           *number % step == 0;
  }
  const auto& text = std::get<std::string>(value);
  return is ? text == *is : std::find(is_not.begin(), is_not.end(), text) == is_not.end();
}

bool all_hold(const AxisTests& tests, const Bindings& shape) {
  return std::all_of(tests.begin(), tests.end(),
                     [&](const auto& test) { return test.second.holds(shape[test.first].value); });
}

AxisTests tests_for(const Bindings& shape, const Strings& conditions) {
  AxisTests tests;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (contains(conditions, shape[axis].name)) continue;
    const auto* number = std::get_if<std::int64_t>(&shape[axis].value);
    tests[axis] = number != nullptr ? AxisTest{*number, *number}
                                    : AxisTest{.is = to_token(shape[axis].value)};
  }
  return tests;
}

std::int64_t Cost::at(Scope shape) const {
  try {
    for (const auto& [name, formula] : features)
      shape.set(name, as_integer(evaluate(formula, shape)));
    return as_integer(evaluate(time, shape));
  } catch (const ExprError&) {
    return INT64_MAX;
  }
}

RuleIndex::RuleIndex(const std::vector<Rule>& rules) {
  std::map<std::size_t, std::map<std::string, std::vector<std::size_t>>> by_axis;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    for (const auto& [axis, test] : rules[i].when) {
      if (test.is) by_axis[axis][*test.is].push_back(i);
    }
  }
  for (auto& [axis, by_value] : by_axis) {
    if (by_value.size() <= by_value_.size()) continue;
    axis_ = axis;
    by_value_ = std::move(by_value);
  }
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const auto test = rules[i].when.find(axis_);
    if (test == rules[i].when.end() || !test->second.is) for_any_value_.push_back(i);
  }
}

const Rule* RuleIndex::find(const std::vector<Rule>& rules, const Bindings& shape) const {
  const auto* text = by_value_.empty() ? nullptr : std::get_if<std::string>(&shape[axis_].value);
  if (text == nullptr) {
    const auto rule = std::find_if(rules.begin(), rules.end(),
                                   [&](const Rule& one) { return one.covers(shape); });
    return rule == rules.end() ? nullptr : &*rule;
  }
  std::size_t first = rules.size();
  const auto search = [&](const std::vector<std::size_t>& positions) {
    for (auto at = positions.begin(); at != positions.end() && *at < first; ++at) {
      if (rules[*at].covers(shape)) first = *at;
    }
  };
  if (const auto own = by_value_.find(*text); own != by_value_.end()) search(own->second);
  search(for_any_value_);
  return first < rules.size() ? &rules[first] : nullptr;
}

std::optional<std::size_t> select_among(const std::vector<Rule>& rules,
                                        const std::vector<TableVariant>& variants,
                                        const Bindings& shape, const RuleIndex& index,
                                        const std::vector<Cost>& costs) {
  const Rule* rule = index.find(rules, shape);
  if (rule == nullptr) return std::nullopt;
  const Scope scope = scope_of(shape);
  std::vector<std::pair<std::int64_t, std::size_t>> order;
  for (std::size_t i = 0; i < rule->picks.size(); ++i)
    order.emplace_back(i < rule->costs.size() ? costs[rule->costs[i]].at(scope) : INT64_MAX, i);
  std::sort(order.begin(), order.end());
  for (const auto& place : order) {
    const std::size_t pick = rule->picks[place.second];
    if (variants[pick].is_valid(scope)) return pick;
  }
  return std::nullopt;
}

std::optional<std::size_t> DeviceTable::select(const Bindings& shape) const {
  return select_among(rules, variants, shape, index, costs);
}

bool DeviceTable::covers(const Bindings& shape) const {
  return std::any_of(covered.begin(), covered.end(),
                     [&](const AxisTests& box) { return all_hold(box, shape); });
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

bool Table::is_of(const std::string& name, const Bindings& defaults) const {
  return kernel == name && in_order_of(with_defaults(axes, defaults), defaults);
}

void Table::add_axes(const Bindings& defaults) {
  axes = with_defaults(axes, defaults);
  for (DeviceTable& device : devices) {
    for (MeasuredShape& measured : device.shapes)
      measured.shape = with_defaults(measured.shape, axes);
  }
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

std::size_t position_of(const std::string& axis, const Bindings& axes) {
  return std::find_if(axes.begin(), axes.end(),
                      [&](const Binding& one) { return one.name == axis; }) -
         axes.begin();
}

Scope scope_of(const Bindings& shape) {
  Scope scope;
  scope.set_all(shape);
  return scope;
}

}  // namespace ksweep
