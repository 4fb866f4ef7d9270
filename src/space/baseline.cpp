#include "space/baseline.hpp"

namespace ksweep {

std::optional<VariantId> baseline_at(const Space& space, const Shape& shape,
                                     const DeviceFacts& device) {
  const auto& baseline = space.kernel().baseline;
  const auto name = baseline ? baseline->pick(shape, device) : std::nullopt;
  return name ? space.find(*name) : std::nullopt;
}

}  // namespace ksweep
