#pragma once

#include <array>
#include <span>

// Figures of values that count by weight. Where every weight is 0, all count alike.
namespace ksweep {

struct Weighted {
  double value = 0;
  double weight = 1;
};

/// The least of one or more values that has `share` of the weight at or below it.
double weighted_quantile(std::span<const Weighted> values, double share);

/// The 95% interval of the mean, by resampling, so that it suits a few large values among many
/// zeros. The same values always give the same interval.
std::array<double, 2> bootstrap_mean_interval(std::span<const Weighted> values);

}  // namespace ksweep
