#include "tune/stopping.hpp"

#include <algorithm>
#include <cmath>

#include "stats/estimate.hpp"
#include "stats/tick.hpp"

namespace ksweep {
namespace {

constexpr std::size_t least_samples = 2;
constexpr std::size_t opening_samples = 3;
constexpr std::size_t least_for_own_spread = 8;
constexpr std::size_t least_full_samples = 25;
constexpr std::size_t most_samples = 256;
// Enough to average a tick of 1 µs down to an interval of ±32 ns.
constexpr std::size_t most_coarse_samples = 1024;

// A variant leaves the race once it cannot be faster than the leader by this share, or by so many
// steps of the timer. Both are three quarters of what a pick may lose.
constexpr double indifference = 0.0075;
constexpr double indifferent_ticks = 1.5;
constexpr double standard_errors = 3;
constexpr double full_precision = 0.0025;
// The finalists' times are only shown, and another card of the same model differs by more.
constexpr double final_precision = 0.005;
constexpr std::size_t least_final_samples_if_long = 12;
constexpr double long_us = 100;

// A variant gets 0.1 s of launches; a slow one up to 2 s, so as to reach a dozen.
std::size_t samples_allowed(double time_us, double tick_us) {
  const double affordable = std::max(1e5 / time_us, std::min(12.0, 2e6 / time_us));
  const std::size_t most = is_coarse(tick_us, time_us) ? most_coarse_samples : most_samples;
  return static_cast<std::size_t>(std::clamp<double>(affordable, least_samples, most));
}

// Doubles the count, from at least `floor` and to at most what is allowed.
std::size_t more_for(const Times& times, std::size_t floor, double tick_us) {
  const std::size_t goal =
      std::min(std::max(2 * times.size(), floor), samples_allowed(median(times), tick_us));
  return goal - std::min(goal, times.size());
}

std::size_t opening_wanted(const Times& times, double tick_us) {
  if (times.size() < least_samples) return least_samples - times.size();
  const std::size_t goal = std::min(opening_samples, samples_allowed(median(times), tick_us));
  return goal - std::min(goal, times.size());
}

std::size_t full_wanted(const Times& times, const StoppingRules& rules, bool is_final) {
  if (rules.fixed_samples > 0)
    return rules.fixed_samples - std::min(rules.fixed_samples, times.size());
  if (times.size() < least_samples) return opening_wanted(times, rules.tick_us);
  const std::size_t least =
      is_final && median(times) > long_us ? least_final_samples_if_long : least_full_samples;
  const Estimate estimate = estimate_median(times, rules.tick_us);
  const double narrow =
      2 * std::max((is_final ? final_precision : full_precision) * estimate.median,
                   resolution_us(rules.tick_us, median(times)));
  if (times.size() >= least && estimate.high - estimate.low <= narrow) return 0;
  return more_for(times, least, rules.tick_us);
}

// A few samples say little of their own spread, so they borrow that of the variants near the lead.
double shared_spread(std::span<const Times* const> variants, double leading_us, double tick_us) {
  std::vector<double> spreads;
  for (const Times* times : variants) {
    if (typical_time(*times, tick_us) <= 1.25 * leading_us)
      spreads.push_back(relative_spread(*times));
  }
  return median(spreads);
}

double standard_error(const Times& times, double shared, double tick_us) {
  if (times.size() >= least_for_own_spread && is_coarse(tick_us, median(times)))
    return mean_of_ticks(times, tick_us).standard_error;
  constexpr double median_over_mean_error = 1.25;
  double spread = relative_spread(times);
  if (times.size() < least_for_own_spread) spread = std::max(spread, shared);
  const double deviation = std::max(spread * median(times), tick_us / 2);
  return median_over_mean_error * deviation / std::sqrt(static_cast<double>(times.size()));
}

// True when only a wide interval makes a variant tie with the leader. One disturbed sample in three
// is enough for that, so such a variant gets more samples.
bool ties_by_vagueness(const Times& times, double leading_us, double tick_us) {
  const Estimate estimate = estimate_median(times, tick_us);
  return estimate.low <= 1.02 * leading_us && estimate.low < 0.95 * estimate.median;
}

std::vector<std::size_t> race_wanted(std::span<const Times* const> variants, double tick_us) {
  const std::size_t leader = fastest(variants, tick_us);
  const double leading_us = typical_time(*variants[leader], tick_us);
  const double shared = shared_spread(variants, leading_us, tick_us);
  const double leader_error = standard_error(*variants[leader], shared, tick_us);
  const double slack =
      std::max(indifference * leading_us, indifferent_ticks * resolution_us(tick_us, leading_us));

  std::vector<std::size_t> wanted(variants.size());
  bool is_contested = false;
  for (std::size_t i = 0; i < variants.size(); ++i) {
    if (i == leader) continue;
    const Times& times = *variants[i];
    // With few samples the minimum is used: disturbances only add time, and two disturbed samples
    // of three would make the median look slow.
    const bool is_young = times.size() < least_for_own_spread;
    const double centre =
        is_young ? *std::min_element(times.begin(), times.end()) : typical_time(times, tick_us);
    const double error = std::hypot(standard_error(times, shared, tick_us), leader_error);
    const bool cannot_win = centre - standard_errors * error >= leading_us - slack;
    if (cannot_win && !(is_young && ties_by_vagueness(times, leading_us, tick_us))) continue;
    is_contested = true;
    wanted[i] = more_for(times, least_for_own_spread, tick_us);
  }
  if (is_contested || variants[leader]->size() < least_for_own_spread) {
    wanted[leader] = more_for(*variants[leader], least_for_own_spread, tick_us);
  }
  return wanted;
}

std::vector<std::size_t> uncapped_wanted(std::span<const Times* const> variants, Sampling sampling,
                                         const StoppingRules& rules) {
  std::vector<std::size_t> wanted;
  for (const Times* times : variants) {
    wanted.push_back(sampling >= Sampling::full
                         ? full_wanted(*times, rules, sampling == Sampling::finals)
                         : opening_wanted(*times, rules.tick_us));
  }
  const bool is_open =
      std::any_of(wanted.begin(), wanted.end(), [](std::size_t n) { return n > 0; });
  if (sampling != Sampling::race || is_open || variants.empty()) return wanted;
  return race_wanted(variants, rules.tick_us);
}

}  // namespace

std::size_t opening_count(double time_us, const StoppingRules& rules) {
  return std::min(opening_samples, samples_allowed(time_us, rules.tick_us));
}

std::size_t fastest(std::span<const Times* const> variants, double tick_us) {
  std::vector<std::pair<double, double>> ranks;
  for (const Times* times : variants)
    ranks.emplace_back(typical_time(*times, tick_us), middle_mean(*times));
  return std::min_element(ranks.begin(), ranks.end()) - ranks.begin();
}

std::vector<std::size_t> samples_wanted(std::span<const Times* const> variants, Sampling sampling,
                                        const StoppingRules& rules) {
  std::vector<std::size_t> wanted = uncapped_wanted(variants, sampling, rules);
  for (std::size_t i = 0; i < wanted.size() && rules.most_samples > 0 && rules.fixed_samples == 0;
       ++i)
    wanted[i] =
        std::min(wanted[i], rules.most_samples - std::min(rules.most_samples, variants[i]->size()));
  return wanted;
}

}  // namespace ksweep
