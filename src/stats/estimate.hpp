#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace ksweep {

/// A median and its 95% confidence interval.
struct Estimate {
  double median = 0;
  double low = 0;
  double high = 0;
  std::size_t samples = 0;

  bool overlaps(const Estimate& other) const { return low <= other.high && other.low <= high; }
  bool operator==(const Estimate&) const = default;
};

double median(std::vector<double> values);

/// The mean of the middle half. It tells apart medians that fall on the same timer tick.
double middle_mean(std::vector<double> values);

/// A standard deviation that outliers do not move, as a share of the median.
double relative_spread(std::span<const double> samples);

/// Half the width of the 95% interval of the mean of two or more samples.
double mean_half_width(std::span<const double> samples);

/// The median, or the mean where the timer's tick is too coarse for one (stats/tick.hpp).
double typical_time(const std::vector<double>& samples, double tick);

/// The typical time of two or more positive samples of a timer that counts in steps of `tick`. The
/// interval is never narrower than the timer's resolution.
Estimate estimate_median(std::vector<double> samples, double tick);

}  // namespace ksweep
