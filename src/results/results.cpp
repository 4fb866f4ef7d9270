#include "results/results.hpp"

#include <algorithm>

namespace ksweep {

std::optional<double> ShapeResult::margin() const {
  if (!winner) return std::nullopt;
  std::optional<double> first;
  std::optional<double> second;
  for (const VariantResult& variant : variants) {
    if (!variant.time) continue;
    auto& place = variant.name == winner->name ? first : second;
    place = std::min(place.value_or(variant.time->median), variant.time->median);
  }
  if (!first || !second) return std::nullopt;
  return *second / *first - 1;
}

std::size_t ShapeResult::ties() const {
  return std::count_if(variants.begin(), variants.end(),
                       [](const VariantResult& variant) { return variant.tied; });
}

std::optional<double> ShapeResult::speedup() const {
  if (!winner || !baseline) return std::nullopt;
  return baseline->time.median / winner->time.median;
}

std::optional<double> ShapeResult::gigabytes_per_second(const Finalist& finalist) const {
  if (!work_bytes) return std::nullopt;
  return *work_bytes / finalist.time.median / 1e3;
}

std::optional<double> ShapeResult::teraflops(const Finalist& finalist) const {
  if (!work_flops) return std::nullopt;
  return *work_flops / finalist.time.median / 1e6;
}

}  // namespace ksweep
