#pragma once

#include <cstddef>
#include <span>
#include <vector>

// Timers that count in steps. On a coarse one a kernel of 2.3 ticks reads as 2 or 3, by where in a
// tick it starts. The median of its samples stays at 2, but their mean tends to 2.3.
namespace ksweep {

/// The step of the GPU's own clock. Coarser timers are averaged down to it.
inline constexpr double fine_tick_us = 0.032;

/// The step of a GPU's timer, from readings of kernels whose lengths spread over a few µs.
double tick_of(std::span<const double> readings_us);

/// Whether a tick is so much of a time that its samples must be averaged.
bool is_coarse(double tick_us, double time_us);

/// The width below which no interval of that time goes.
double resolution_us(double tick_us, double time_us);

struct TickMean {
  double mean = 0;
  double standard_error = 0;
  std::size_t samples = 0;  ///< Those that were averaged.
};

/// The mean of one or more samples of a coarse timer, leaving out disturbed ones.
TickMean mean_of_ticks(std::vector<double> samples, double tick_us);

}  // namespace ksweep
