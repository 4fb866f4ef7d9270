#pragma once

#include "dispatch/fit/regret_matrix.hpp"

namespace ksweep {

/// A regret as it is reported: a loss of two ticks of the timer counts as none.
double measurable_regret(const RegretMatrix& matrix, std::size_t shape, std::size_t variant);

/// The variant with the least mean regret, among those that work at all of the shapes.
std::optional<std::size_t> best_single_variant(const RegretMatrix& matrix);

/// The one list of picks that does best at all of the shapes: the best single variant, or where
/// none works everywhere, several of which the first valid one counts.
Positions best_single_list(const RegretMatrix& matrix);

/// Sums up the picks at shapes that a fit had not seen.
class Scorecard {
 public:
  explicit Scorecard(const RegretMatrix& matrix);

  /// Without a pick, the table's fallbacks are taken to do as well as `best_single_list`.
  void add(std::size_t shape, std::optional<std::size_t> pick);

  bool empty() const { return regrets_.empty(); }
  ExpectedRegret summary() const;

 private:
  std::optional<std::size_t> single_at(std::size_t shape) const;

  const RegretMatrix* matrix_;
  Positions single_;
  std::vector<std::pair<double, double>> regrets_;  // With their weights.
};

}  // namespace ksweep
