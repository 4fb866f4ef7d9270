#include "stats/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "stats/student.hpp"
#include "stats/tick.hpp"

namespace ksweep {
namespace {

// With fewer, even the whole range holds the median less than 95% of the time.
constexpr std::size_t least_for_ranks = 6;

double median_of_sorted(const std::vector<double>& sorted) {
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

// How many samples may be left out at each end, by the binomial distribution of ranks.
std::size_t ranks_outside_interval(std::size_t count) {
  const auto n = static_cast<double>(count);
  double log_chance = -n * std::log(2.0);
  double tail = std::exp(log_chance);
  for (std::size_t outside = 0;; ++outside) {
    const auto k = static_cast<double>(outside);
    log_chance += std::log((n - k) / (k + 1));
    tail += std::exp(log_chance);
    if (tail > 0.025) return outside;
  }
}

// Student's interval on the logarithms, as a factor either side of the median.
double few_samples_factor(std::vector<double> samples) {
  constexpr double median_over_mean_error = 1.2;
  for (double& sample : samples) sample = std::log(sample);
  return std::exp(median_over_mean_error * mean_half_width(samples));
}

}  // namespace

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return median_of_sorted(values);
}

double middle_mean(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  const auto quarter = static_cast<std::ptrdiff_t>((values.size() + 1) / 4);
  const auto first = values.begin() + quarter;
  const auto last = values.end() - quarter;
  return std::accumulate(first, last, 0.0) / static_cast<double>(last - first);
}

double relative_spread(std::span<const double> samples) {
  // From the distances between neighbours in time, which slow drift does not inflate.
  constexpr double normal_median_distance = 0.954;
  std::vector<double> distances;
  for (std::size_t i = 1; i < samples.size(); ++i) {
    distances.push_back(std::abs(std::log(samples[i] / samples[i - 1])));
  }
  return distances.empty() ? 0 : median(distances) / normal_median_distance;
}

double mean_half_width(std::span<const double> samples) {
  const auto n = static_cast<double>(samples.size());
  const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / n;
  double squares = 0;
  for (const double sample : samples) squares += (sample - mean) * (sample - mean);
  return student_quantile(0.05, samples.size() - 1) * std::sqrt(squares / (n - 1) / n);
}

double typical_time(const std::vector<double>& samples, double tick) {
  const double middle = median(samples);
  return is_coarse(tick, middle) ? mean_of_ticks(samples, tick).mean : middle;
}

Estimate estimate_median(std::vector<double> samples, double tick) {
  if (samples.size() < 2) throw std::invalid_argument("an interval needs two samples");
  std::sort(samples.begin(), samples.end());
  Estimate estimate{.median = median_of_sorted(samples), .samples = samples.size()};
  const double resolution = resolution_us(tick, estimate.median);
  if (is_coarse(tick, estimate.median)) {
    const auto [mean, error, averaged] = mean_of_ticks(samples, tick);
    const double half_width =
        student_quantile(0.05, std::max<std::size_t>(averaged - 1, 1)) * error;
    estimate = {mean, mean - half_width, mean + half_width, samples.size()};
  } else if (samples.size() >= least_for_ranks) {
    const std::size_t outside = ranks_outside_interval(samples.size());
    estimate.low = samples[outside];
    estimate.high = samples[samples.size() - 1 - outside];
  } else {
    const double factor = few_samples_factor(samples);
    estimate.low = estimate.median / factor;
    estimate.high = estimate.median * factor;
  }
  estimate.low = std::max(0.0, std::min(estimate.low, estimate.median - resolution / 2));
  estimate.high = std::max(estimate.high, estimate.median + resolution / 2);
  return estimate;
}

}  // namespace ksweep
