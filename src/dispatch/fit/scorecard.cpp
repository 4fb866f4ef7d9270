#include "dispatch/fit/scorecard.hpp"

#include <algorithm>

#include "dispatch/fit/rule_tree.hpp"
#include "model/regret.hpp"
#include "stats/mean.hpp"

namespace ksweep {

double measurable_regret(const RegretMatrix& matrix, std::size_t shape, std::size_t variant) {
  const double best_us = matrix.best_us(shape);
  const double regret = matrix.regret(shape, variant);
  const double tick_us = matrix.timings().results().environment.tick_us;
  return is_within(best_us * (1 + regret), best_us, 0, tick_us) ? 0 : regret;
}

std::optional<std::size_t> best_single_variant(const RegretMatrix& matrix) {
  std::optional<std::size_t> best;
  double least = HUGE_VAL;
  for (std::size_t i = 0; i < matrix.variants().size(); ++i) {
    double loss = 0;
    for (const std::size_t shape : matrix.shapes()) {
      loss += matrix.works(shape, i)
                  ? matrix.weight(shape) * loss_of(matrix, shape, i, matrix.regret(shape, i))
                  : HUGE_VAL;
    }
    if (loss < least) std::tie(best, least) = std::pair(i, loss);
  }
  return best;
}

Positions best_single_list(const RegretMatrix& matrix) {
  if (const auto single = best_single_variant(matrix)) return {*single};
  return RuleTree(matrix, {}, {{}, matrix.shapes()}).leaves()[0].picks;
}

Scorecard::Scorecard(const RegretMatrix& matrix)
    : matrix_(&matrix), single_(best_single_list(matrix)) {}

std::optional<std::size_t> Scorecard::single_at(std::size_t shape) const {
  for (const std::size_t pick : single_) {
    if (matrix_->works(shape, pick)) return pick;
  }
  return std::nullopt;
}

void Scorecard::add(std::size_t shape, std::optional<std::size_t> pick) {
  if (!pick) pick = single_at(shape);
  regrets_.emplace_back(pick ? measurable_regret(*matrix_, shape, *pick) : 1,
                        matrix_->weight(shape));
}

ExpectedRegret Scorecard::summary() const {
  Mean single;
  for (const std::size_t shape : matrix_->shapes()) {
    const auto pick = single_at(shape);
    single.add(pick ? measurable_regret(*matrix_, shape, *pick) : 1, matrix_->weight(shape));
  }
  Mean mean;
  double weight_above = 0;
  for (const auto& [regret, weight] : regrets_) {
    mean.add(regret, weight);
    weight_above += 0.05 * weight;
  }
  auto sorted = regrets_;
  std::sort(sorted.begin(), sorted.end());
  while (sorted.size() > 1 && (weight_above -= sorted.back().second) >= 0) sorted.pop_back();
  return {mean.value(), sorted.empty() ? 0 : sorted.back().first, single.value()};
}

}  // namespace ksweep
