#pragma once

#include "dispatch/fit/fit_rules.hpp"

namespace ksweep {

/// Fits rules so that none reaches between two neighbouring shapes with a pick that is far slower
/// at both. A shape off the grid would otherwise get a rule that crosses all of the grid's rows.
RuleSet fit_checking_gaps(const TimingMatrix& matrix, const RuleLimits& limits);

}  // namespace ksweep
