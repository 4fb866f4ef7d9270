#pragma once

#include "dispatch/fit/timing_matrix.hpp"

namespace ksweep {

/// Marks at most `count` variants: those that leave the fewest shapes without a valid one, and then
/// have the least mean regret. Exact while the choices are few, else by exchanging one at a time.
std::vector<bool> least_losing_variants(const TimingMatrix& matrix, std::size_t count,
                                        const std::vector<bool>& among);

}  // namespace ksweep
