#pragma once

#include "dispatch/fit/fit_rules.hpp"

namespace ksweep {

/// Keeps a fallback only if a shape can be found at which its rule picks it, since each one is a
/// kernel to compile. The search is seeded, so it always gives the same.
void drop_unreachable_picks(const TimingMatrix& matrix, std::vector<Rule>& rules);

}  // namespace ksweep
