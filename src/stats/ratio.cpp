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

// Widens a run's own 95% interval to the level asked for.
double log_half_width(const Estimate& time, double alpha) {
  constexpr double assumed_error = 0.005;
  constexpr std::size_t assumed_freedom = 30;
  if (time.samples < 2) return assumed_error * student_quantile(alpha, assumed_freedom);
  const double half_width = std::max(time.high - time.median, time.median - time.low) / time.median;
  return half_width * student_quantile(alpha, time.samples - 1) /
         student_quantile(0.05, time.samples - 1);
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

Ratio ratio_of_runs(const Estimate& a, const Estimate& b, double alpha, double drift) {
  return with_half_width(
      a.median, b.median,
      std::hypot(log_half_width(a, alpha), log_half_width(b, alpha)) + std::log1p(drift));
}

}  // namespace ksweep
