#include "dispatch/fit/reachable.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "dispatch/fit/picker.hpp"
#include "expr/bounds.hpp"
#include "support/signals.hpp"

namespace ksweep {
namespace {

// Steps of the search: for all fallbacks together, and for each.
constexpr std::size_t steps_in_all = 60'000;
constexpr std::size_t least_search_steps = 60;
constexpr std::size_t most_search_steps = 600;
constexpr std::size_t steps_per_start = 100;

void add_conjuncts(const Expr& condition, std::vector<Expr>& conjuncts) {
  if (condition->op != Op::logical_and) return conjuncts.push_back(condition);
  for (const Expr& side : condition->operands) add_conjuncts(side, conjuncts);
}

std::vector<Expr> conjuncts_of(const TableVariant& variant) {
  std::vector<Expr> conjuncts;
  for (const Expr& condition : variant.require) add_conjuncts(condition, conjuncts);
  return conjuncts;
}

// Looks for a shape in a rule at which one variant is valid and all before it are not. It changes
// one axis at a time, and keeps each change that leaves it no further from that.
class WitnessSearch {
 public:
  WitnessSearch(const TimingMatrix& matrix, const Rule& rule, const Positions& earlier,
                std::size_t wanted)
      : rule_(&rule), wanted_(conjuncts_of(matrix.variants()[wanted])), conditions_(wanted_) {
    for (const std::size_t pick : earlier) {
      const auto& own = earlier_.emplace_back(conjuncts_of(matrix.variants()[pick]));
      conditions_.insert(conditions_.end(), own.begin(), own.end());
    }
    for (const Expr& condition : conditions_) note_literals(condition);
  }

  bool succeeds(const Bindings& start, std::size_t steps) {
    if (is_hopeless(start)) return false;
    Bindings shape;
    std::size_t distance = 0;
    for (std::size_t step = 0; step < steps; ++step) {
      const bool restarts = step % steps_per_start == 0;
      Bindings next = restarts ? start : changed(shape);
      const std::size_t next_distance = rule_->covers(next) ? distance_at(next) : SIZE_MAX;
      if (next_distance == 0) return true;
      if (!restarts && next_distance > distance) continue;
      shape = std::move(next);
      distance = next_distance;
    }
    return false;
  }

 private:
  void note_literals(const Expr& expr) {
    for (const Expr& operand : expr->operands) note_literals(operand);
    if (expr->op != Op::literal) return;
    if (const auto* text = std::get_if<std::string>(&expr->value)) texts_.push_back(*text);
    const auto* number = std::get_if<std::int64_t>(&expr->value);
    if (number != nullptr && *number > -INT32_MAX && *number < INT64_MAX / 8)
      numbers_.push_back(*number);
  }

  // Sizes run from 1 to what 32 bits hold, unless the rule or a condition speaks of others.
  Bounds bounds_on(std::size_t axis, std::int64_t now) const {
    const auto [least, most] = std::minmax_element(numbers_.begin(), numbers_.end());
    const auto test = rule_->when.find(axis);
    Bounds bounds{std::min(*least < 0 ? 2 * *least : 1, now),
                  std::max<std::int64_t>({INT32_MAX, *most > INT32_MAX ? 4 * *most : 0, now})};
    if (test == rule_->when.end()) return bounds;
    bounds = {test->second.least.value_or(bounds.least), test->second.most.value_or(bounds.most)};
    return {bounds.least, std::max(bounds.least, bounds.most)};
  }

  bool is_hopeless(const Bindings& start) const {
    NameBounds names;
    for (std::size_t axis = 0; axis < start.size(); ++axis) {
      if (const auto* number = std::get_if<std::int64_t>(&start[axis].value))
        names[start[axis].name] = bounds_on(axis, *number);
    }
    const auto always_holds = [&](const Expr& condition) {
      const Bounds bounds = bounds_of(condition, names);
      return !bounds.may_fail && bounds.least > 0;
    };
    return std::any_of(earlier_.begin(), earlier_.end(), [&](const std::vector<Expr>& all) {
      return std::all_of(all.begin(), all.end(), always_holds);
    });
  }

  std::size_t distance_at(const Bindings& shape) const {
    const Scope scope = scope_of(shape);
    const auto holds = [&](const Expr& condition) { return holds_safely(condition, scope); };
    std::size_t distance = wanted_.size() - std::count_if(wanted_.begin(), wanted_.end(), holds);
    for (const auto& all : earlier_) distance += std::all_of(all.begin(), all.end(), holds) ? 1 : 0;
    return distance;
  }

  template <typename Item>
  const Item& any_of(const std::vector<Item>& items) {
    return items[random_() % items.size()];
  }

  Bindings changed(Bindings shape) {
    const Expr& condition = any_of(conditions_);
    const Strings names = names_in(condition);
    const std::size_t axis = names.empty() ? shape.size() : position_of(any_of(names), shape);
    if (axis == shape.size()) return shape;
    auto* number = std::get_if<std::int64_t>(&shape[axis].value);
    if (number == nullptr) {
      shape[axis].value = any_of(texts_);
      return shape;
    }
    const Bounds bounds = bounds_on(axis, *number);
    const auto inside = [&](__int128 value) {
      return static_cast<std::int64_t>(std::clamp<__int128>(value, bounds.least, bounds.most));
    };
    const __int128 unit = std::max<std::int64_t>(any_of(numbers_), 1);
    const __int128 sign = random_() % 2 == 0 ? 1 : -1;
    switch (random_() % 6) {
      case 0:
        *number = inside(any_of(numbers_) + static_cast<std::int64_t>(random_() % 3) - 1);
        break;
      case 1:
        *number = inside(*number + sign * unit);
        break;
      case 2:
        *number = inside((*number / unit + (sign > 0 ? 1 : 0)) * unit);
        break;
      case 3:
        *number = inside(*number + sign * (std::int64_t{1} << random_() % 8));
        break;
      case 4:
        *number = inside(static_cast<__int128>(1 + random_() % 3) << random_() % 31);
        break;
      default:
        *number = first_change(condition, shape, axis, sign > 0 ? bounds.most : bounds.least);
    }
    return shape;
  }

  // By bisection, a value on the way to `far` at which the condition has just changed.
  static std::int64_t first_change(const Expr& condition, const Bindings& shape, std::size_t axis,
                                   std::int64_t far) {
    Scope scope = scope_of(shape);
    const bool held = holds_safely(condition, scope);
    const auto differs_at = [&](std::int64_t value) {
      scope.at(axis) = value;
      return holds_safely(condition, scope) != held;
    };
    std::int64_t near = std::get<std::int64_t>(shape[axis].value);
    if (!differs_at(far)) return near;
    for (std::int64_t middle = 0; (middle = std::midpoint(near, far)) != near;)
      (differs_at(middle) ? far : near) = middle;
    return far;
  }

  const Rule* rule_;
  std::vector<Expr> wanted_;
  std::vector<Expr> conditions_;  // Of all the variants.
  std::vector<std::vector<Expr>> earlier_;
  std::vector<std::int64_t> numbers_ = {1};
  Strings texts_ = {"some other string"};
  std::mt19937 random_;
};

}  // namespace

void drop_unreachable_picks(const TimingMatrix& matrix, std::vector<Rule>& rules) {
  std::vector<Positions> shapes(rules.size());
  std::size_t fallbacks = 0;
  for (const Rule& rule : rules)
    fallbacks += rule.picks.size() -
                 std::min(rule.picks.size(), std::max<std::size_t>(rule.costs.size(), 1));
  if (fallbacks == 0) return;
  const RuleIndex index(rules);
  for (std::size_t shape = 0; shape < matrix.shape_count(); ++shape) {
    if (const Rule* rule = index.find(rules, matrix.shape(shape)))
      shapes[rule - rules.data()].push_back(shape);
  }
  const std::size_t steps =
      std::clamp(steps_in_all / fallbacks, least_search_steps, most_search_steps);
  for (std::size_t i = 0; i < rules.size(); ++i) {
    throw_if_interrupted();
    Rule& rule = rules[i];
    Bindings start = matrix.shape(shapes[i].empty() ? 0 : shapes[i][shapes[i].size() / 2]);
    for (const auto& [axis, test] : rule.when) {
      if (!test.holds(start[axis].value))
        start[axis].value = test.is      ? Value(*test.is)
                            : test.least ? Value(*test.least)
                            : test.most  ? Value(*test.most)
                                         : Value("some other string");
    }
    Positions kept;
    for (const std::size_t pick : rule.picks) {
      const auto is_picked_at = [&](std::size_t shape) {
        return matrix.allows(shape, pick) && !pick_at(matrix, kept, shape);
      };
      if (kept.size() < std::max<std::size_t>(rule.costs.size(), 1) ||
          std::any_of(shapes[i].begin(), shapes[i].end(), is_picked_at) ||
          WitnessSearch(matrix, rule, kept, pick).succeeds(start, steps))
        kept.push_back(pick);
    }
    rule.picks = std::move(kept);
  }
}

}  // namespace ksweep
