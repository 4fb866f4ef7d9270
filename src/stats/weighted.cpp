#include "stats/weighted.hpp"

#include <algorithm>
#include <random>
#include <vector>

#include "stats/mean.hpp"

namespace ksweep {
namespace {

// Those that count.
std::vector<Weighted> with_weight(std::span<const Weighted> values) {
  std::vector<Weighted> kept(values.begin(), values.end());
  std::erase_if(kept, [](const Weighted& one) { return one.weight <= 0; });
  if (!kept.empty()) return kept;
  for (const Weighted& one : values) kept.push_back({one.value});
  return kept;
}

}  // namespace

double weighted_quantile(std::span<const Weighted> values, double share) {
  std::vector<Weighted> sorted = with_weight(values);
  std::sort(sorted.begin(), sorted.end(), [](auto& a, auto& b) { return a.value < b.value; });
  double whole = 0;
  for (const Weighted& one : sorted) whole += one.weight;
  double below = 0;
  for (const Weighted& one : sorted) {
    below += one.weight;
    if (below >= share * whole * (1 - 1e-12)) return one.value;
  }
  return sorted.back().value;
}

std::array<double, 2> bootstrap_mean_interval(std::span<const Weighted> values) {
  constexpr int resamples = 1000;
  const std::vector<Weighted> kept = with_weight(values);
  std::mt19937 random(kept.size());
  std::vector<Weighted> means;
  for (int resample = 0; resample < resamples; ++resample) {
    Mean mean;
    while (mean.count() < kept.size()) {
      const Weighted& drawn = kept[random() % kept.size()];
      mean.add(drawn.value, drawn.weight);
    }
    means.push_back({mean.value()});
  }
  return {weighted_quantile(means, 0.025), weighted_quantile(means, 0.975)};
}

}  // namespace ksweep
