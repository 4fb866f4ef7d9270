#include "dispatch/fit/between.hpp"

#include <algorithm>

#include "dispatch/fit/gap_check.hpp"
#include "dispatch/fit/picker.hpp"
#include "dispatch/fit/reachable.hpp"
#include "dispatch/fit/scorecard.hpp"
#include "space/neighbours.hpp"

namespace ksweep {
namespace {

// So few rules do not follow noise, and leaving a shape out mostly just moves their thresholds.
constexpr std::size_t most_rules_trusted = 3;
constexpr std::size_t least_shapes_for_random_folds = 10;
constexpr std::size_t random_folds = 5;
// Each fold costs a fit, so larger sweeps get fewer.
constexpr std::size_t most_shapes_in_all_folds = 4'000;

// For each integer axis, the shapes that lie between two others, at its odd values and at its even
// ones. Whole values go, since a shape that nobody measured shares none with the grid. Nothing
// where the shapes leave no value out.
std::vector<Positions> folds_of(const RegretMatrix& matrix) {
  std::vector<Shape> shapes;
  for (const std::size_t shape : matrix.shapes()) shapes.push_back(matrix.timings().shape(shape));
  std::map<std::size_t, std::map<std::size_t, int>> neighbours;  // By axis and shape.
  for (const auto& [axis, low, high] : steps_between(shapes)) {
    for (const std::size_t end : {low, high}) ++neighbours[axis][matrix.shapes()[end]];
  }
  std::vector<Positions> folds;
  bool has_gaps = false;
  for (const std::size_t axis : matrix.axes()) {
    std::map<std::int64_t, std::size_t> ranks;
    for (const std::size_t shape : matrix.shapes()) ranks[matrix.coordinate(shape, axis)];
    const auto span = static_cast<__int128>(ranks.rbegin()->first) - ranks.begin()->first;
    if (matrix.is_text(axis) || span < static_cast<__int128>(ranks.size())) continue;
    has_gaps |= ranks.size() > 2;
    std::size_t next = 0;
    for (auto& rank : ranks) rank.second = next++;
    std::array<Positions, 2> by_parity;
    for (const auto& [shape, count] : neighbours[axis]) {
      if (count == 2) by_parity.at(ranks[matrix.coordinate(shape, axis)] % 2).push_back(shape);
    }
    std::copy_if(by_parity.begin(), by_parity.end(), std::back_inserter(folds),
                 [](const Positions& fold) { return !fold.empty(); });
  }
  if (folds.empty() && has_gaps && shapes.size() >= least_shapes_for_random_folds) {
    folds.resize(random_folds);
    for (std::size_t i = 0; i < shapes.size(); ++i)
      folds[i % random_folds].push_back(matrix.shapes()[i]);
  }
  std::stable_sort(folds.begin(), folds.end(),
                   [](const Positions& a, const Positions& b) { return a.size() > b.size(); });
  folds.resize(
      std::min(folds.size(), std::max<std::size_t>(most_shapes_in_all_folds / shapes.size(), 1)));
  return folds;
}

Scorecard cross_validate(const RegretMatrix& matrix, RuleLimits limits) {
  const TimingMatrix& timings = matrix.timings();
  limits.keep = nullptr;
  Scorecard scores(matrix);
  for (const Positions& fold : folds_of(matrix)) {
    Positions rest;
    for (std::size_t shape = 0; shape < timings.shape_count(); ++shape) {
      if (!std::binary_search(fold.begin(), fold.end(), shape)) rest.push_back(shape);
    }
    const std::vector<Rule> rules = fit_rules(timings.part(rest), limits).rules;
    const RuleIndex index(rules);
    for (const std::size_t shape : fold) {
      const Rule* rule = index.find(rules, timings.shape(shape));
      const auto pick = rule != nullptr ? pick_at(timings, rule->picks, shape) : std::nullopt;
      const auto variant = pick ? matrix.find(*pick) : std::nullopt;
      // A search may not have tried the pick there, which says nothing against it.
      if (!variant || matrix.state(shape, *variant) != RegretMatrix::State::guessed)
        scores.add(shape, variant);
    }
  }
  return scores;
}

}  // namespace

RuleSet fit_listed(const TimingMatrix& matrix, const RuleLimits& limits, bool cross_validates) {
  RuleSet rules = fit_checking_gaps(matrix, limits);
  drop_unreachable_picks(matrix, rules.rules);
  if (!cross_validates) return rules;
  const RegretMatrix regrets(matrix, limits.safe_variants());
  if (regrets.shapes().empty()) return rules;
  const Scorecard scores = cross_validate(regrets, limits);
  if (scores.empty()) return rules;
  rules.expected = scores.summary();
  const auto single = best_single_variant(regrets);
  const auto ranged = static_cast<std::size_t>(std::count_if(
      rules.rules.begin(), rules.rules.end(), [](const Rule& rule) { return !rule.exact; }));
  if (!single || rules.is_kept || ranged <= most_rules_trusted ||
      rules.expected->mean <= rules.expected->single_variant_mean)
    return rules;

  rules = {.rules = {{{}, {regrets.variants()[*single]}}}};
  add_fallbacks(matrix, limits.safe_variants(), rules.rules);
  drop_unreachable_picks(matrix, rules.rules);
  pin_shapes(matrix, limits, std::vector<bool>(matrix.shape_count(), true), rules);
  Scorecard alone(regrets);
  for (const std::size_t shape : regrets.shapes()) alone.add(shape, single);
  rules.expected = alone.summary();
  return rules;
}

}  // namespace ksweep
