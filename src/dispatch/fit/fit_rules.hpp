#pragma once

#include "dispatch/fit/acceptable_picks.hpp"

namespace ksweep {

struct RuleLimits {
  double max_regret = 0;
  std::vector<bool> is_usable{};   ///< By variant, as is the next.
  std::vector<bool> is_suspect{};  ///< Picked only at exact shapes.
  const DeviceTable* keep = nullptr;
};

/// Variants are counted as in the matrix.
struct RuleSet {
  std::vector<Rule> rules{};
  std::vector<std::optional<std::size_t>> picks{};  ///< By shape.
};

RuleSet fit_rules(const TimingMatrix& matrix, const RuleLimits& limits);

}  // namespace ksweep
