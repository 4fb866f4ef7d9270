#include "stats/ratio.hpp"

#include <algorithm>
#include <cmath>

#include "stats/student.hpp"

namespace ksweep {
namespace {

Ratio with_half_width(double a_us, double b_us, double log_half_width) {
  const double factor = std::exp(std::min(log_half_width, 20.0));
  return {a_us, b_us, b_us / a_us / factor, b_us / a_us * factor};
}

// The squared standard error of a time's logarithm, and the degrees of freedom behind it.
struct LogVariance {
  double value;
  double freedom;
};

// A few samples say little of their own spread: Student's t for two is in the thousands at these
// levels. So they are never taken to be steadier than is assumed of a single one, and they keep
// that assumption's degrees of freedom as far as they bear it out.
LogVariance log_variance(const Estimate& time) {
  constexpr double assumed_variance = 0.005 * 0.005;
  constexpr double assumed_freedom = 30;
  constexpr std::size_t least_without_assumption = 8;
  if (time.samples < 2) return {assumed_variance, assumed_freedom};
  const auto count = static_cast<double>(time.samples);
  const double half_width = std::max(std::log(time.high / time.median), 1 - time.low / time.median);
  const double seen = std::pow(half_width / student_quantile(0.05, time.samples - 1), 2);
  if (time.samples >= least_without_assumption) return {seen, count - 1};
  const double assumed = assumed_variance / count;
  const double variance = std::max(seen, assumed);
  return {variance, count - 1 + assumed_freedom * std::pow(assumed / variance, 2)};
}

}  // namespace

// Tukey and McLaughlin's interval: a disturbed block is trimmed, and counts in the spread only as
// far out as the last one kept.
Ratio ratio_of_blocks(std::span<const Block> blocks, double alpha) {
  const auto log_ratio = [](const Block& block) { return std::log(block.b_us / block.a_us); };
  std::vector<Block> sorted(blocks.begin(), blocks.end());
  std::sort(sorted.begin(), sorted.end(),
            [&](const Block& x, const Block& y) { return log_ratio(x) < log_ratio(y); });
  const std::size_t trimmed = sorted.size() / 6;
  const std::span kept(sorted.data() + trimmed, sorted.size() - 2 * trimmed);
  const auto count = static_cast<double>(kept.size());
  double log_a = 0;
  double log_b = 0;
  for (const Block& block : kept) {
    log_a += std::log(block.a_us) / count;
    log_b += std::log(block.b_us) / count;
  }
  const auto winsorised = [&](const Block& block) {
    return std::clamp(log_ratio(block), log_ratio(kept.front()), log_ratio(kept.back()));
  };
  double mean = 0;
  for (const Block& block : sorted) mean += winsorised(block) / static_cast<double>(sorted.size());
  double squares = 0;
  for (const Block& block : sorted) squares += std::pow(winsorised(block) - mean, 2);
  const double error = std::sqrt(squares / (count * (count - 1)));
  return with_half_width(std::exp(log_a), std::exp(log_b),
                         student_quantile(alpha, kept.size() - 1) * error);
}

// Welch's interval, widened by the drift.
Ratio ratio_of_runs(const Estimate& a, const Estimate& b, double alpha, double drift) {
  const auto [of_a, a_freedom] = log_variance(a);
  const auto [of_b, b_freedom] = log_variance(b);
  const double variance = of_a + of_b;
  const double welch = variance * variance / (of_a * of_a / a_freedom + of_b * of_b / b_freedom);
  // Student's test holds for equal counts even where the spreads differ, and is far narrower than
  // Welch's when one of a few samples is an outlier.
  const std::size_t student = 2 * (std::max<std::size_t>(std::min(a.samples, b.samples), 1) - 1);
  const std::size_t freedom =
      std::max(student, static_cast<std::size_t>(welch >= 1 ? std::min(welch, 1e9) : 1));
  return with_half_width(
      a.median, b.median,
      student_quantile(alpha, freedom) * std::sqrt(variance) + std::log1p(drift));
}

}  // namespace ksweep
