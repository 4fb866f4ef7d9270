#include "stats/tick.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ksweep {

double tick_of(std::span<const double> readings_us) {
  constexpr long long longest_tick_ns = 2048;
  // CUPTI converts timestamps to the host's clock, which moves a reading by a nanosecond.
  constexpr long long rounding_ns = 2;
  for (long long tick_ns = longest_tick_ns; tick_ns > std::llround(1e3 * fine_tick_us); --tick_ns) {
    const auto on_a_tick = std::count_if(readings_us.begin(), readings_us.end(), [&](double time) {
      return (std::llround(1e3 * time) + rounding_ns) % tick_ns <= 2 * rounding_ns;
    });
    // A few readings between ticks do not make a timer fine.
    if (5 * on_a_tick > 4 * std::ssize(readings_us)) return static_cast<double>(tick_ns) / 1e3;
  }
  return fine_tick_us;
}

bool is_coarse(double tick_us, double time_us) {
  // Sampling aims at an interval of ±0.25%, which a smaller tick leaves room for.
  constexpr double harmless_share = 0.005;
  return tick_us > 2 * fine_tick_us && tick_us > harmless_share * time_us;
}

double resolution_us(double tick_us, double time_us) {
  return is_coarse(tick_us, time_us) ? fine_tick_us : tick_us;
}

TickMean mean_of_ticks(std::vector<double> samples, double tick_us) {
  // Tukey's fences, widened so that the ticks next to the quartiles always count.
  std::sort(samples.begin(), samples.end());
  const std::size_t quarter = (samples.size() + 1) / 4;
  const double lower = samples[quarter];
  const double upper = samples[samples.size() - 1 - quarter];
  const double reach = 1.5 * (upper - lower + tick_us);
  std::erase_if(samples, [&](double time) { return time < lower - reach || time > upper + reach; });

  const auto count = static_cast<double>(samples.size());
  const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / count;
  double squares = 0;
  for (const double time : samples) squares += (time - mean) * (time - mean);
  // Samples can all fall on one tick by chance, so they are credited with the most that rounding
  // can scatter them.
  const double deviation = std::max(std::sqrt(squares / std::max(count - 1, 1.0)), tick_us / 2);
  return {mean, deviation / std::sqrt(count), samples.size()};
}

}  // namespace ksweep
