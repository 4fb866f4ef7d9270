#include "search/losses.hpp"

#include "model/regret.hpp"

namespace ksweep {

ShapeLosses losses_at(const ShapeResult& shape, const Space& space, double allowance_us) {
  ShapeLosses losses;
  const VariantResult* best = shape.fastest();
  for (const VariantResult& variant : shape.variants) {
    if (variant.time)
      losses[space.find(variant.name).value()] =
          regret_of(variant.time->median - allowance_us, best->time->median);
  }
  return losses;
}

}  // namespace ksweep
