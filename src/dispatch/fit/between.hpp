#pragma once

#include "dispatch/fit/fit_rules.hpp"

namespace ksweep {

/// Rules for listed shapes, with the regret to expect between them. That comes from fitting again
/// without every second value of an axis. Where it is worse than the best single variant's, that
/// variant serves all other shapes, and exact rules keep the bound at the listed ones.
RuleSet fit_listed(const TimingMatrix& matrix, const RuleLimits& limits, bool cross_validates);

}  // namespace ksweep
