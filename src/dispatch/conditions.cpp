#include "dispatch/conditions.hpp"

#include <algorithm>

#include "dispatch/evidence.hpp"

namespace ksweep {
namespace {

Estimate scaled(Estimate time, double factor) {
  return {time.median * factor, time.low * factor, time.high * factor, time.samples};
}

// Times are on the scale of the first condition's.
void fold_into(ShapeResult& joined, const ShapeResult& other) {
  const VariantResult* best = other.fastest();
  if (!joined.ideal && joined.fastest() != nullptr) joined.ideal = joined.fastest()->time;
  std::map<std::string, const VariantResult*> theirs;
  for (const VariantResult& variant : other.variants) theirs[key_of(variant.name)] = &variant;

  std::vector<VariantResult> kept;
  for (VariantResult& variant : joined.variants) {
    const auto twin = theirs.extract(key_of(variant.name));
    if (twin.empty() && variant.time) continue;
    if (!twin.empty() && (variant.time || is_misbehaviour(twin.mapped()->outcome.status))) {
      variant.outcome = twin.mapped()->outcome;
      if (!variant.outcome.ok()) variant.time.reset();
    }
    if (variant.time) {
      const Estimate time = scaled(*twin.mapped()->time, joined.ideal->median / best->time->median);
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

void fold_conditions(Pool& pool) {
  for (Results& device : pool.devices) {
    if (device.conditions.empty()) continue;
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
      is_new ? void(place->second = std::move(shape)) : fold_into(place->second, shape);
    }
    device.shapes.clear();
    for (auto& shape : joined) device.shapes.push_back(std::move(shape.second));
  }
}

}  // namespace ksweep
