#include "dispatch/fit/fit_rules.hpp"

#include <algorithm>

#include "dispatch/fit/picker.hpp"
#include "dispatch/fit/thresholds.hpp"
#include "model/regret.hpp"

namespace ksweep {
namespace {

void collect_rules(Box& box, std::vector<Box*>& rules) {
  if (box.is_rule()) rules.push_back(&box);
  for (Box& part : box.parts) collect_rules(part, rules);
}

void flatten(const Box& box, const Rule& outer, std::vector<Rule>& rules) {
  if (box.is_rule()) rules.push_back({outer.when, box.picks});
  for (std::size_t i = 0; i < box.parts.size(); ++i) {
    Rule inner = outer;
    if (std::holds_alternative<std::int64_t>(box.cuts.front())) {
      AxisTest& test = inner.when[box.axis];
      if (i > 0) test.least = std::get<std::int64_t>(box.cuts[i - 1]) + 1;
      if (i < box.cuts.size()) test.most = std::get<std::int64_t>(box.cuts[i]);
    } else if (i < box.cuts.size()) {
      inner.when[box.axis] = {.is = std::get<std::string>(box.cuts[i])};
    } else if (box.cuts.size() <= few_strings) {
      // These only help the reader, since the rules for those strings come first.
      for (const Value& text : box.cuts)
        inner.when[box.axis].is_not.push_back(std::get<std::string>(text));
    }
    flatten(box.parts[i], inner, rules);
  }
}

class RuleFitter {
 public:
  RuleFitter(const TimingMatrix& matrix, const RuleLimits& limits)
      : matrix_(&matrix), limits_(&limits), is_safe_(limits.safe_variants()) {
    if (limits.keep == nullptr) return;
    for (const TableVariant& variant : limits.keep->variants)
      kept_variants_.push_back(matrix.find(variant.name));
  }

  RuleSet fit() const {
    std::vector<Positions> good;
    for (std::size_t shape = 0; shape < matrix_->shape_count(); ++shape)
      good.push_back(good_at(shape));
    std::optional<RuleSet> rules = kept_rules(good);
    if (!rules) rules = new_rules(AcceptablePicks(*matrix_, std::move(good)));
    add_exact_rules(*rules, std::vector<bool>(matrix_->shape_count(), true));
    return *rules;
  }

  void pin(const std::vector<bool>& is_bound, RuleSet& rules) const {
    const RuleIndex index(rules.rules);
    std::set<std::size_t> used = rules.variants();
    std::vector<Rule> exact;
    rules.picks.clear();
    for (std::size_t shape = 0; shape < matrix_->shape_count(); ++shape) {
      auto& pick = rules.picks.emplace_back(select_among(
          rules.rules, matrix_->variants(), matrix_->shape(shape), index, rules.costs));
      if (pick && !is_bound[shape] && !matrix_->has_failed(shape, *pick)) continue;
      const Positions good = good_at(shape);
      if (pick ? std::binary_search(good.begin(), good.end(), *pick) : good.empty()) continue;
      // A variant that the table has already saves compiling another.
      const auto rank = [&](std::size_t variant) {
        return std::pair(!used.contains(variant), matrix_->time(shape, variant)->median);
      };
      const auto best = std::min_element(good.begin(), good.end(),
                                         [&](auto a, auto b) { return rank(a) < rank(b); });
      pick = best == good.end() ? std::nullopt : std::optional(*best);
      if (pick) used.insert(*pick);
      exact.push_back(exact_rule(shape, pick));
    }
    rules.rules.insert(rules.rules.begin(), exact.begin(), exact.end());
    add_exact_rules(rules, is_bound);
  }

 private:
  Rule exact_rule(std::size_t shape, std::optional<std::size_t> pick) const {
    return {tests_for(matrix_->shape(shape), matrix_->results().conditions),
            pick ? Positions{*pick} : Positions(), true};
  }

  bool is_good(const Estimate& time, const Estimate& best, double share) const {
    return is_good_enough(time, best, share, matrix_->results().environment.tick_us);
  }

  const TimingMatrix::Cell* fastest_among(std::size_t shape,
                                          const std::vector<bool>& chosen) const {
    const TimingMatrix::Cell* best = nullptr;
    for (const TimingMatrix::Cell& cell : matrix_->passed(shape)) {
      if (chosen[cell.variant] &&
          (best == nullptr || cell.result->time->median < best->result->time->median))
        best = &cell;
    }
    return best;
  }

  // The safe variants that meet the regret bound at a shape. Where none does, those that are close
  // to the fastest safe one. Among them, the kept table's pick stands alone, and else the baseline
  // unless it is beaten beyond noise.
  Positions good_at(std::size_t shape) const {
    const TimingMatrix::Cell* safest = fastest_among(shape, is_safe_);
    if (safest == nullptr) return {};
    const Estimate& best = matrix_->ideal(shape);
    const bool meets_bound = is_good(*safest->result->time, best, limits_->max_regret);
    const bool gets_exact_rule = fastest_among(shape, limits_->is_usable) != safest;
    const double share = meets_bound || gets_exact_rule
                             ? limits_->max_regret
                             : std::min(limits_->max_regret, negligible_share);
    Positions good;
    for (const auto& [variant, result] : matrix_->passed(shape)) {
      if (is_safe_[variant] &&
          is_good(*result->time, meets_bound ? best : *safest->result->time, share))
        good.push_back(variant);
    }
    if (limits_->keep != nullptr) {
      const auto earlier = limits_->keep->select(matrix_->shape(shape));
      const auto kept = earlier ? kept_variants_[*earlier] : std::nullopt;
      if (kept && std::binary_search(good.begin(), good.end(), *kept)) return {*kept};
    }
    const auto baseline = matrix_->baseline(shape);
    if (baseline && std::binary_search(good.begin(), good.end(), *baseline) &&
        is_unbeaten(*matrix_->time(shape, *baseline), *safest->result->time))
      return {*baseline};
    return good;
  }

  bool is_unbeaten(const Estimate& time, const Estimate& best) const {
    return time.overlaps(best) || is_good(time, best, negligible_share);
  }

  // The earlier table's rules as they were, if they all still hold.
  std::optional<RuleSet> kept_rules(const std::vector<Positions>& good) const {
    std::optional<RuleSet> found = rules_to_keep(*matrix_, *limits_);
    if (!found || !found->costs.empty()) return std::nullopt;
    RuleSet& kept = *found;
    const RuleIndex index(kept.rules);
    for (std::size_t shape = 0; shape < good.size(); ++shape) {
      const Rule* rule = index.find(kept.rules, matrix_->shape(shape));
      const auto pick = rule == nullptr ? std::nullopt : pick_at(*matrix_, rule->picks, shape);
      if (pick ? !std::binary_search(good[shape].begin(), good[shape].end(), *pick)
               : !good[shape].empty())
        return std::nullopt;
      kept.picks.push_back(pick);
    }
    return found;
  }

  Thresholds kept_thresholds() const {
    Thresholds thresholds;
    if (limits_->keep == nullptr) return thresholds;
    for (const Rule& rule : limits_->keep->rules) {
      for (const auto& [axis, test] : rule.when) {
        if (test.most && !rule.exact) thresholds[axis].insert(*test.most);
      }
    }
    return thresholds;
  }

  // Rules with little choice go first, so that the others can reuse their variants.
  Picker choose_picks(const AcceptablePicks& acceptable, std::vector<Box*> rules) const {
    Positions favoured;
    for (const auto& variant : kept_variants_) {
      if (variant) favoured.push_back(*variant);
    }
    Picker picker(*matrix_, acceptable, is_safe_, favoured);
    std::map<const Box*, std::size_t> choices;
    for (const Box* rule : rules) choices[rule] = acceptable.leaders(rule->shapes).size();
    std::stable_sort(rules.begin(), rules.end(),
                     [&](auto* a, auto* b) { return choices[a] < choices[b]; });
    for (Box* rule : rules) picker.choose(*rule);
    return picker;
  }

  RuleSet new_rules(const AcceptablePicks& acceptable) const {
    Box root = partition(*matrix_, acceptable);
    std::vector<Box*> leaves;
    collect_rules(root, leaves);
    choose_picks(acceptable, leaves);
    assign_boundary_shapes(*matrix_, acceptable, root);
    Picker picker = choose_picks(acceptable, leaves);
    RuleSet rules{.picks = std::vector<std::optional<std::size_t>>(matrix_->shape_count())};
    for (Box* leaf : leaves) {
      picker.add_fallbacks(*leaf);
      for (const std::size_t shape : leaf->shapes)
        rules.picks[shape] = pick_at(*matrix_, leaf->picks, shape);
    }
    place_thresholds(*matrix_, kept_thresholds(), root);
    flatten(root, {}, rules.rules);
    return rules;
  }

  // Where only a suspect meets the bound, or is valid at all.
  void add_exact_rules(RuleSet& rules, const std::vector<bool>& is_bound) const {
    std::vector<Rule> exact;
    for (std::size_t shape = 0; shape < matrix_->shape_count(); ++shape) {
      const TimingMatrix::Cell* fastest = fastest_among(shape, limits_->is_usable);
      if (fastest == nullptr || is_safe_[fastest->variant]) continue;
      auto& pick = rules.picks[shape];
      if (pick && (!is_bound[shape] || is_good(*matrix_->time(shape, *pick), *fastest->result->time,
                                               limits_->max_regret)))
        continue;
      pick = fastest->variant;
      exact.push_back(exact_rule(shape, pick));
    }
    rules.rules.insert(rules.rules.begin(), exact.begin(), exact.end());
  }

  const TimingMatrix* matrix_;
  const RuleLimits* limits_;
  std::vector<bool> is_safe_;
  std::vector<std::optional<std::size_t>> kept_variants_;  // The earlier table's, as counted here.
};

}  // namespace

std::vector<bool> RuleLimits::safe_variants() const {
  std::vector<bool> is_safe = is_usable;
  for (std::size_t i = 0; i < is_safe.size(); ++i) is_safe[i] = is_safe[i] && !is_suspect[i];
  return is_safe;
}

std::set<std::size_t> RuleSet::variants() const {
  std::set<std::size_t> used;
  for (const Rule& rule : rules) used.insert(rule.picks.begin(), rule.picks.end());
  return used;
}

RuleSet fit_rules(const TimingMatrix& matrix, const RuleLimits& limits) {
  return RuleFitter(matrix, limits).fit();
}

std::optional<RuleSet> rules_to_keep(const TimingMatrix& matrix, const RuleLimits& limits) {
  if (limits.keep == nullptr) return std::nullopt;
  const std::vector<bool> is_safe = limits.safe_variants();
  RuleSet kept{.costs = limits.keep->costs, .is_kept = true};
  for (Rule rule : limits.keep->rules) {
    if (rule.exact) continue;
    for (std::size_t& pick : rule.picks) {
      const auto variant = matrix.find(limits.keep->variants[pick].name);
      if (!variant || !is_safe[*variant]) return std::nullopt;
      pick = *variant;
    }
    kept.rules.push_back(std::move(rule));
  }
  return kept;
}

void pin_shapes(const TimingMatrix& matrix, const RuleLimits& limits,
                const std::vector<bool>& is_bound, RuleSet& rules) {
  RuleFitter(matrix, limits).pin(is_bound, rules);
}

}  // namespace ksweep
