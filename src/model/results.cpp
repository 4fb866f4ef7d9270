#include "model/results.hpp"
#include "support/units.hpp"

#include <algorithm>
#include <functional>

namespace ksweep {

Noise Noise::joined(Noise later) const {
  std::erase_if(later.unknown, [&](const std::string& key) { return !unknown.contains(key); });
  if (later.least_sm_mhz == 0 || (least_sm_mhz > 0 && least_sm_mhz < later.least_sm_mhz))
    later.least_sm_mhz = least_sm_mhz;
  if (later.memory_mhz == 0) later.memory_mhz = memory_mhz;
  later.graphics_processes = std::max(later.graphics_processes, graphics_processes);
  later.most_sm_mhz = std::max(later.most_sm_mhz, most_sm_mhz);
  later.throttle_reasons.insert(throttle_reasons.begin(), throttle_reasons.end());
  later.redone_samples += redone_samples;
  later.throttled_samples += throttled_samples;
  later.other_processes = std::max(later.other_processes, other_processes);
  later.warm_up_seconds += warm_up_seconds;
  return later;
}

const VariantResult* ShapeResult::find(const VariantName& name) const {
  const auto found = std::find_if(variants.begin(), variants.end(),
                                  [&](const VariantResult& one) { return one.name == name; });
  return found == variants.end() ? nullptr : &*found;
}

const VariantResult* ShapeResult::fastest(const std::set<std::string>& left_out) const {
  const VariantResult* best = nullptr;
  for (const VariantResult& one : variants) {
    if (!one.time || left_out.contains(one.name.implementation)) continue;
    if (best == nullptr || one.time->median < best->time->median) best = &one;
  }
  return best;
}

void ShapeResult::mark_ties() {
  const VariantResult* first = winner ? find(winner->name) : nullptr;
  for (VariantResult& variant : variants) {
    variant.tied = first != nullptr && &variant != first && variant.time &&
                   variant.time->overlaps(*first->time);
  }
}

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
  // The subtraction magnifies digits past those that a results file keeps.
  return rounded_time(*second) / rounded_time(*first) - 1;
}

double rounded_time(double microseconds) { return rounded(microseconds, 12); }

bool Results::holds_shapes_out() const {
  return std::any_of(shapes.begin(), shapes.end(), std::mem_fn(&ShapeResult::held_out));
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

std::string key_of(const VariantName& name) {
  std::vector<const Binding*> sorted;
  sorted.reserve(name.parameters.size());
  for (const Binding& parameter : name.parameters) sorted.push_back(&parameter);
  std::sort(sorted.begin(), sorted.end(), [](auto* a, auto* b) { return a->name < b->name; });
  std::string key = name.implementation;
  for (const Binding* one : sorted)
    key.append(1, '\0').append(one->name).append("=").append(to_literal(one->value));
  return key;
}

}  // namespace ksweep
