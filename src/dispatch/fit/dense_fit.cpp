#include "dispatch/fit/dense_fit.hpp"

#include <algorithm>
#include <future>
#include <numeric>

#include "dispatch/coverage.hpp"
#include "dispatch/fit/cost_formula.hpp"
#include "dispatch/fit/picker.hpp"
#include "dispatch/fit/reachable.hpp"
#include "dispatch/fit/rule_tree.hpp"
#include "dispatch/fit/scorecard.hpp"
#include "dispatch/fit/subset.hpp"

namespace ksweep {
namespace {

constexpr std::size_t fold_count = 5;
// Each fold costs a fit, so no more are tried than give this many shapes to judge by.
constexpr std::size_t enough_shapes_judged = 900;
constexpr std::size_t most_plain_rules = 64;
constexpr std::size_t most_priced_rules = 24;
constexpr std::size_t least_shapes_for_costs = 80;
// A box's few picks must serve all of its shapes, measured or not. So where fewer than this were
// measured, the costs stand in at more.
constexpr std::size_t shapes_for_boxes = 4000;
// An axis with few values gets costs of its own for each, if each has enough shapes.

constexpr std::size_t least_shapes_per_value = 200;
// What a table may lose in mean regret for being simpler, or for being the one to keep.
constexpr double worth_of_a_rule = 0.00005;
constexpr double worth_of_no_costs = 0.001;
constexpr double worth_of_keeping = 0.0025;
// Without cross-validation, only so few plain rules can be judged by the shapes that made them.
constexpr std::size_t most_rules_unchecked = 3;
// Variants set aside for fallbacks, where there are more than a table may have.
constexpr std::size_t spare_variants = 2;

using Picks = std::vector<std::optional<std::size_t>>;  // By shape.

// Shapes that share a cost model, twins included.
struct ModelPart {
  AxisTests when;
  Positions shapes;
  FeatureTable features;
};

Positions measured_among(const RegretMatrix& matrix, Positions shapes) {
  std::erase_if(shapes, [&](std::size_t shape) { return matrix.source(shape) != shape; });
  return shapes;
}

void add_parts(const RegretMatrix& matrix, const AxisTests& when, const Positions& shapes,
               std::vector<ModelPart>& parts) {
  for (const std::size_t axis : matrix.axes()) {
    std::map<Value, Positions> by_value;
    for (const std::size_t shape : shapes)
      by_value[matrix.timings().shape(shape)[axis].value].push_back(shape);
    if (by_value.size() < 2 || by_value.size() > most_listed_values ||
        std::any_of(by_value.begin(), by_value.end(), [&](const auto& own) {
          return measured_among(matrix, own.second).size() < least_shapes_per_value;
        }))
      continue;
    AxisTest rest;
    for (auto own = by_value.begin(); own != by_value.end(); ++own) {
      AxisTests inner = when;
      AxisTest& test = inner[axis] = rest;
      const auto next = std::next(own);
      if (next != by_value.end() && matrix.is_text(axis)) {
        test = {.is = rest.is_not.emplace_back(to_token(own->first))};
      } else if (next != by_value.end()) {
        const std::int64_t end = std::midpoint(as_integer(own->first), as_integer(next->first));
        test.most = end;
        rest.least = end + 1;
      }
      add_parts(matrix, inner, own->second, parts);
    }
    return;
  }
  parts.push_back({when, shapes, FeatureTable(matrix, shapes)});
}

// Both kinds of table, fitted to all shapes but some, and their picks at those. Where none are
// left out, the picks are at all shapes.
class Trial {
 public:
  Trial(const RegretMatrix& matrix, const std::vector<ModelPart>& parts,
        std::vector<bool> is_left_out)
      : matrix_(&matrix), is_left_out_(std::move(is_left_out)) {
    RuleTree plain(matrix, {}, root_of({}, matrix.shapes()));
    do {
      note_picks(plain, plain_picks.emplace_back(matrix.timings().shape_count()));
      plain_rules.push_back(rules_of(plain));
    } while (plain.leaves().size() < most_plain_rules && plain.grow());

    priced_picks.resize(matrix.timings().shape_count());
    for (const ModelPart& part : parts) {
      RuleTree::Leaf root = root_of(part.when, part.shapes);
      const Regression fitted =
          regress(matrix, part.features.groups, measured_among(matrix, root.shapes),
                  measured_among(matrix, part.shapes).size());
      RuleTree tree(matrix, fitted.times, std::move(root));
      while (tree.leaves().size() < most_priced_rules && tree.grow()) {
      }
      for (const RuleTree::Leaf& leaf : tree.leaves()) {
        const std::vector<ShortCost> own = short_costs(matrix, part.features, fitted, tree, leaf);
        for (const std::size_t shape : judged_in(leaf))
          priced_picks[shape] = cheapest_at(matrix, part.features, own, shape);
        if (is_left_out_.empty()) add_priced_rule(part.features, leaf, own);
      }
    }
  }

  // By the number of rules, less one. Picks count as in the regret matrix.
  std::vector<std::vector<Rule>> plain_rules;
  std::vector<Picks> plain_picks;
  // Only where no shape is left out.
  std::vector<Rule> priced_rules;
  std::vector<Cost> costs;

  Picks priced_picks;

 private:
  RuleTree::Leaf root_of(const AxisTests& when, const Positions& shapes) const {
    RuleTree::Leaf root{when, {}};
    for (const std::size_t shape : shapes) {
      if (is_left_out_.empty() || !is_left_out_[matrix_->source(shape)]) {
        root.shapes.push_back(shape);
      } else if (matrix_->source(shape) == shape) {
        root.held_out.push_back(shape);
      }
    }
    return root;
  }

  Positions judged_in(const RuleTree::Leaf& leaf) const {
    return is_left_out_.empty() ? measured_among(*matrix_, leaf.shapes) : leaf.held_out;
  }

  void note_picks(const RuleTree& tree, Picks& picks) const {
    for (const RuleTree::Leaf& leaf : tree.leaves()) {
      for (const std::size_t shape : judged_in(leaf))
        picks[shape] = tree.pick_at(leaf.picks, shape);
    }
  }

  void add_priced_rule(const FeatureTable& features, const RuleTree::Leaf& leaf,
                       const std::vector<ShortCost>& own) {
    Rule& rule = priced_rules.emplace_back(Rule{leaf.when});
    for (const ShortCost& cost : own) rule.picks.push_back(cost.variant);
    if (own.size() < 2) return;
    for (Cost& cost : cost_formulas(features, own, leaf.when, matrix_->timings().shape(0),
                                    matrix_->best_us(leaf.shapes[0]))) {
      rule.costs.push_back(costs.size());
      costs.push_back(std::move(cost));
    }
  }

  static std::vector<Rule> rules_of(const RuleTree& tree) {
    std::vector<Rule> rules;
    for (const RuleTree::Leaf& leaf : tree.leaves()) rules.push_back({leaf.when, leaf.picks});
    return rules;
  }

  const RegretMatrix* matrix_;
  std::vector<bool> is_left_out_;
};

class DenseFitter {
 public:
  DenseFitter(const RegretMatrix& matrix, bool cross_validates) : matrix_(&matrix) {
    if (matrix.shapes().size() >= least_shapes_for_costs && matrix.variants().size() > 1) {
      Positions shapes = matrix.shapes();
      shapes.insert(shapes.end(), matrix.twins().begin(), matrix.twins().end());
      add_parts(matrix, {}, shapes, parts_);
    }
    const Positions order = sample_of(matrix.shapes(), matrix.shapes().size());
    fold_of_.resize(matrix.timings().shape_count());
    for (std::size_t i = 0; i < order.size(); ++i) fold_of_[order[i]] = i % fold_count;

    // The whole fit comes first, and then one without each fold. Two threads share them.
    const std::size_t folds =
        !cross_validates || order.size() < fold_count
            ? 0
            : std::min(fold_count, fold_count * enough_shapes_judged / order.size() + 1);
    trials_.resize(1 + folds);
    std::copy_if(matrix.shapes().begin(), matrix.shapes().end(), std::back_inserter(judged_),
                 [&](std::size_t shape) { return folds == 0 || fold_of_[shape] < folds; });
    const auto run_every_second = [&](std::size_t first) {
      for (std::size_t i = first; i < trials_.size(); i += 2) {
        std::vector<bool> is_left_out;
        for (std::size_t shape = 0; i > 0 && shape < fold_of_.size(); ++shape)
          is_left_out.push_back(fold_of_[shape] == i - 1);
        trials_[i] = std::make_unique<Trial>(matrix, parts_, std::move(is_left_out));
      }
    };
    auto others = std::async(std::launch::async, run_every_second, 1);
    run_every_second(0);
    others.get();
  }

  // `kept` holds the rules of a table to keep, if they can be kept.
  RuleSet choose(const std::optional<RuleSet>& kept) const {
    const bool is_checked = trials_.size() > 1;
    const std::size_t most_rules =
        std::min(trials_[0]->plain_rules.size(),
                 is_checked || parts_.empty() ? most_plain_rules : most_rules_unchecked);
    // One variant for all is chosen with hindsight, so no other table gets by with being worse.
    const Positions single = best_single_list(*matrix_);
    Picks picks(fold_of_.size());
    for (const std::size_t shape : judged_) {
      const auto pick = std::find_if(single.begin(), single.end(),
                                     [&](std::size_t one) { return matrix_->works(shape, one); });
      if (pick != single.end()) picks[shape] = *pick;
    }
    RuleSet rules = finished({{{}, single}});
    double least = mean_loss(picks);
    const auto consider = [&](Picks other, double price, const std::function<RuleSet()>& make) {
      if (mean_loss(other) + price >= least) return;
      least = mean_loss(other) + price;
      picks = std::move(other);
      rules = make();
    };
    for (std::size_t size = 0; size < most_rules; ++size) {
      consider(unseen_picks([&](const Trial& trial) -> const Picks& {
                 return trial.plain_picks[std::min(size, trial.plain_picks.size() - 1)];
               }),
               worth_of_a_rule * static_cast<double>(size + 1),
               [&] { return finished(trials_[0]->plain_rules[size]); });
    }
    if (!parts_.empty()) {
      consider(unseen_picks([](const Trial& trial) -> const Picks& { return trial.priced_picks; }),
               worth_of_no_costs,
               [&] { return finished(trials_[0]->priced_rules, trials_[0]->costs); });
    }
    if (kept) consider(picks_of(*kept), -worth_of_keeping, [&] { return *kept; });
    if (!is_checked) return rules;
    Scorecard scores(*matrix_);
    for (const std::size_t shape : judged_) scores.add(shape, picks[shape]);
    rules.expected = scores.summary();
    return rules;
  }

 private:
  // Each shape's pick by the trial that left it out, if there was one.
  Picks unseen_picks(const std::function<const Picks&(const Trial&)>& picks_in) const {
    Picks picks(fold_of_.size());
    for (const std::size_t shape : judged_)
      picks[shape] = picks_in(*trials_[trials_.size() > 1 ? 1 + fold_of_[shape] : 0])[shape];
    return picks;
  }

  Picks picks_of(const RuleSet& rules) const {
    const TimingMatrix& timings = matrix_->timings();
    Picks picks(fold_of_.size());
    for (const std::size_t shape : judged_) {
      const auto pick =
          select_among(rules.rules, timings.variants(), timings.shape(shape), {}, rules.costs);
      if (pick) picks[shape] = matrix_->find(*pick);
    }
    return picks;
  }

  // A shape without a pick that works counts as a regret of 100%.
  double mean_loss(const Picks& picks) const {
    double sum = 0;
    for (const std::size_t shape : judged_) {
      const auto pick = picks[shape];
      sum += matrix_->weight(shape) *
             (pick ? loss_of(*matrix_, shape, *pick, matrix_->regret(shape, *pick)) : 1);
    }
    return sum / static_cast<double>(judged_.size());
  }

  RuleSet finished(std::vector<Rule> rules, std::vector<Cost> costs = {}) const {
    merge_neighbours(rules);
    for (Rule& rule : rules) {
      for (std::size_t& pick : rule.picks) pick = matrix_->variants()[pick];
    }
    return {.rules = std::move(rules), .costs = std::move(costs)};
  }

  const RegretMatrix* matrix_;
  std::vector<ModelPart> parts_;
  Positions fold_of_;
  Positions judged_;  // The shapes of the folds that were tried; without any, all shapes.
  std::vector<std::unique_ptr<Trial>> trials_;
};

// The safe variants; where they are more than `count`, those that together lose least.
std::vector<bool> contenders_among(const TimingMatrix& matrix, const std::vector<bool>& is_safe,
                                   std::size_t count) {
  if (static_cast<std::size_t>(std::count(is_safe.begin(), is_safe.end(), true)) <= count)
    return is_safe;
  return least_losing_variants(matrix, count > 4 * spare_variants ? count - spare_variants : count,
                               is_safe);
}

// Drops the fallbacks that would make more than `count` variants, and returns those that are left.
std::set<std::size_t> limit_fallbacks(std::set<std::size_t> used, std::size_t count,
                                      std::vector<Rule>& rules) {
  for (Rule& rule : rules) {
    std::erase_if(rule.picks, [&](std::size_t pick) {
      if (used.size() < count) used.insert(pick);
      return !used.contains(pick);
    });
  }
  return used;
}

}  // namespace

RuleSet fit_dense(const TimingMatrix& matrix, RuleLimits limits, const FitOptions& options) {
  const std::size_t most_variants = options.max_variants.value_or(usual_most_dense_variants);
  std::optional<RuleSet> kept = rules_to_keep(matrix, limits);
  if (kept && kept->variants().size() > most_variants) kept.reset();
  std::vector<bool> is_contender = contenders_among(matrix, limits.safe_variants(), most_variants);
  for (const std::size_t variant : kept ? kept->variants() : std::set<std::size_t>())
    is_contender[variant] = true;
  TimingMatrix widened = matrix;
  const RegretMatrix regrets(widened, is_contender, add_twins(widened, shapes_for_boxes));
  RuleSet rules = regrets.shapes().empty()
                      ? RuleSet{{Rule()}}
                      : DenseFitter(regrets, options.cross_validates).choose(kept);
  if (rules.variants().size() > most_variants) {
    // The kept table lost, and its variants are too many to share a table with the others.
    limits.keep = nullptr;
    return fit_dense(matrix, limits, options);
  }

  std::set<std::size_t> used = rules.variants();
  if (!rules.is_kept) add_fallbacks(matrix, limits.safe_variants(), rules.rules);
  drop_unreachable_picks(matrix, rules.rules);
  used = limit_fallbacks(used, most_variants, rules.rules);

  const std::vector<AxisTests> ranges = range_boxes(matrix.results());
  std::vector<bool> is_bound(matrix.shape_count());
  for (std::size_t shape = 0; shape < is_bound.size(); ++shape) {
    is_bound[shape] = ranges.empty() ? options.bounds_scattered_shapes
                                     : std::none_of(ranges.begin(), ranges.end(), [&](auto& box) {
                                         return all_hold(box, matrix.shape(shape));
                                       });
  }
  RuleSet pinned = rules;
  pin_shapes(matrix, limits, is_bound, pinned);
  const bool has_bound = std::count(is_bound.begin(), is_bound.end(), true) > 0;
  // Listed shapes keep their bound, unless the user has limited the variants.
  if (pinned.variants().size() <= most_variants || (has_bound && !options.max_variants))
    return pinned;
  for (const std::size_t variant : regrets.variants()) {
    if (used.size() < most_variants) used.insert(variant);
  }
  for (std::size_t i = 0; i < limits.is_usable.size(); ++i) limits.is_usable[i] = used.contains(i);
  pin_shapes(matrix, limits, is_bound, rules);
  return rules;
}

}  // namespace ksweep
