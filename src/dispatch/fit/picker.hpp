#pragma once

#include "dispatch/fit/partition.hpp"
#include "stats/mean.hpp"

namespace ksweep {

/// Differences in time below this share decide nothing, so that noise cannot flip a choice.
inline constexpr double negligible_share = 0.005;

/// Chooses each rule's picks, reusing variants where it can: each one is a kernel to compile.
class Picker {
 public:
  /// Only `usable` variants become fallbacks. Those in `favoured` count as already in use.
  Picker(const TimingMatrix& matrix, const AcceptablePicks& acceptable, std::vector<bool> usable,
         const Positions& favoured);

  /// The picks that serve the box's shapes.
  void choose(Box& rule);

  /// Adds, best first, variants that are valid where none before them is.
  void add_fallbacks(Box& rule);

 private:
  double regret(std::size_t shape, std::size_t variant) const;
  std::size_t best_leader(const Positions& shapes) const;
  double regret_by_analogy(std::size_t shape, std::size_t other, std::size_t variant) const;
  std::vector<Mean> regrets_where_picks_fail(const Box& rule) const;
  bool widens(const Positions& picks, std::size_t variant) const;

  const TimingMatrix* matrix_;
  const AcceptablePicks* acceptable_;
  std::vector<bool> is_usable_;
  std::vector<bool> is_in_use_;
  std::vector<double> standing_;  // Mean regret over all shapes, and worse after any failure.
};

/// Adds fallbacks to rules whose first picks were chosen otherwise.
void add_fallbacks(const TimingMatrix& matrix, const std::vector<bool>& usable,
                   std::vector<Rule>& rules);

/// The first of `picks` that `require` allows at the shape.
std::optional<std::size_t> pick_at(const TimingMatrix& matrix, const Positions& picks,
                                   std::size_t shape);

}  // namespace ksweep
