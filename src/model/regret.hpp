#pragma once

#include <algorithm>
#include <cmath>

#include "stats/estimate.hpp"
#include "stats/tick.hpp"

namespace ksweep {

inline double regret_of(double time, double best) { return time / best - 1; }

/// A share of a time never means less than two ticks of the timer, or 64 ns if that is less: two
/// coarse ticks would excuse any pick for a short kernel.
inline bool is_within(double time, double best, double share, double tick_us) {
  return time - best <= std::max(share * best, 2 * std::min(tick_us, fine_tick_us)) * (1 + 1e-9);
}

/// Within that share of the best, or a tie: both fully sampled, and their difference inside its own
/// 95% interval. Overlapping intervals of a few samples can hide a loss of 8%, and make no tie.
inline bool is_good_enough(const Estimate& time, const Estimate& best, double share,
                           double tick_us) {
  constexpr std::size_t least_samples_for_a_tie = 25;
  return is_within(time.median, best.median, share, tick_us) ||
         (std::min(time.samples, best.samples) >= least_samples_for_a_tie &&
          time.median - best.median <= std::hypot(time.median - time.low, best.high - best.median));
}

}  // namespace ksweep
