#pragma once

#include "dispatch/fit/acceptable_picks.hpp"

namespace ksweep {

struct RuleLimits {
  double max_regret = 0;
  std::vector<bool> is_usable{};   ///< By variant, as is the next.
  std::vector<bool> is_suspect{};  ///< Picked only at exact shapes.
  const DeviceTable* keep = nullptr;

  /// By variant: usable, and no suspect.
  std::vector<bool> safe_variants() const;
};

/// Variants are counted as in the matrix.
struct RuleSet {
  std::vector<Rule> rules{};
  std::vector<std::optional<std::size_t>> picks{};  ///< By shape.
  std::vector<Cost> costs{};
  bool is_kept = false;  ///< These are the rules of the table to keep.
  std::optional<ExpectedRegret> expected{};

  std::set<std::size_t> variants() const;
};

/// The fewest rules that meet the regret bound at every shape.
RuleSet fit_rules(const TimingMatrix& matrix, const RuleLimits& limits);

/// The rules of `limits.keep` but for its exact ones, with no picks by shape. Nothing if it has a
/// pick that is no longer safe.
std::optional<RuleSet> rules_to_keep(const TimingMatrix& matrix, const RuleLimits& limits);

/// For rules that were not fitted shape by shape: finds each shape's pick, and puts an exact rule
/// first wherever that pick failed, or misses the regret bound at a shape that `is_bound`.
void pin_shapes(const TimingMatrix& matrix, const RuleLimits& limits,
                const std::vector<bool>& is_bound, RuleSet& rules);

}  // namespace ksweep
