#include "dispatch/fit/conditions.hpp"

#include <algorithm>
#include <set>

#include "dispatch/fit/strict.hpp"
#include "dispatch/table.hpp"

namespace ksweep {
namespace {

Estimate scaled(Estimate time, double factor) {
  return {time.median * factor, time.low * factor, time.high * factor, time.samples};
}

// Merges another condition's times into `joined`, scaled to the first condition's. Regrets refer to
// the best variant that a table may pick.
void fold_into(ShapeResult& joined, const ShapeResult& other,
               const std::set<std::string>& left_out) {
  const VariantResult* best = other.fastest(left_out);
  const VariantResult* first_best = joined.fastest(left_out);
  if (!joined.ideal && first_best != nullptr) joined.ideal = first_best->time;
  const double scale =
      joined.ideal && best != nullptr ? joined.ideal->median / best->time->median : 1;
  std::map<std::string, const VariantResult*> theirs;
  for (const VariantResult& variant : other.variants) theirs[key_of(variant.name)] = &variant;

  std::vector<VariantResult> kept;
  for (VariantResult& variant : joined.variants) {
    const auto twin = theirs.extract(key_of(variant.name));
    if (twin.empty() && variant.time) continue;
    if (!twin.empty() && (variant.time || is_misbehaviour(twin.mapped()->outcome.status))) {
      variant.outcome = twin.mapped()->outcome;
      if (!variant.outcome.ok()) {
        variant.time.reset();
        variant.certified = twin.mapped()->certified;
      }
    }
    if (variant.time) {
      if (twin.mapped()->certified == false) variant.certified = false;
      const Estimate time = scaled(*twin.mapped()->time, scale);
      if (time.median > variant.time->median) variant.time = time;
    }
    kept.push_back(std::move(variant));
  }
  for (const auto& only_theirs : theirs) {
    if (!only_theirs.second->time) kept.push_back(*only_theirs.second);
  }
  joined.variants = std::move(kept);
  joined.winner.reset();
  if (other.weight) joined.weight = joined.weight.value_or(0) + *other.weight;
}

}  // namespace

void fold_conditions(Pool& pool, bool strict) {
  for (Results& device : pool.devices) {
    if (device.conditions.empty()) continue;
    const std::set<std::string> left_out = left_out_implementations(device, strict);
    const auto order = [](const Bindings& a, const Bindings& b) { return comes_before(a, b); };
    std::map<Bindings, ShapeResult, decltype(order)> joined(order);
    const auto plain = [&](const ShapeResult& shape) {
      return without_conditions(shape.shape, device.conditions, device.default_shape);
    };
    // The default condition sets the scale, where it was measured.
    std::stable_partition(device.shapes.begin(), device.shapes.end(),
                          [&](const ShapeResult& shape) { return plain(shape) == shape.shape; });
    for (ShapeResult& shape : device.shapes) {
      shape.shape = plain(shape);
      const auto [place, is_new] = joined.try_emplace(shape.shape);
      if (is_new) {
        place->second = std::move(shape);
      } else {
        fold_into(place->second, shape, left_out);
      }
    }
    device.shapes.clear();
    for (auto& shape : joined) device.shapes.push_back(std::move(shape.second));
  }
}

}  // namespace ksweep
