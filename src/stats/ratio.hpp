#pragma once

#include <span>

#include "stats/estimate.hpp"

namespace ksweep {

/// Two times, and an interval for B over A.
struct Ratio {
  double a_us = 0;
  double b_us = 0;
  double low = 0;
  double high = 0;

  double value() const { return b_us / a_us; }
};

/// A few samples of each side, taken interleaved. Drift falls on both, and so leaves their ratio.
struct Block {
  double a_us;
  double b_us;
};

/// From four or more blocks: the trimmed mean of their log ratios, which misses with chance
/// `alpha`.
Ratio ratio_of_blocks(std::span<const Block> blocks, double alpha);

/// From two runs made apart. `drift` is the share by which they may differ for no reason in the
/// kernel; no number of samples removes it.
Ratio ratio_of_runs(const Estimate& a, const Estimate& b, double alpha, double drift);

}  // namespace ksweep
