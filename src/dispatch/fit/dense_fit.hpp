#pragma once

#include "dispatch/fit/fit.hpp"
#include "dispatch/fit/fit_rules.hpp"

namespace ksweep {

/// Rules for dense results, with the least mean regret at shapes that were not measured. They are
/// the simplest of these that cross-validation finds about as good as any: one variant, plain
/// rules, or rules that choose among a few variants by their costs.
RuleSet fit_dense(const TimingMatrix& matrix, RuleLimits limits, const FitOptions& options);

}  // namespace ksweep
