#pragma once

#include "dispatch/demands.hpp"

namespace ksweep {

struct RuleLimits {
  double max_regret = 0;
  std::vector<bool> is_usable{};   ///< By variant, as is the next.
  std::vector<bool> is_suspect{};  ///< Picked only at exact shapes.
  const DeviceTable* keep = nullptr;
};

/// Variants are counted as in the evidence.
struct RuleSet {
  std::vector<Rule> rules{};
  std::vector<std::optional<std::size_t>> picks{};  ///< By shape.
};

RuleSet fit_rules(const Evidence& evidence, const RuleLimits& limits);

}  // namespace ksweep
