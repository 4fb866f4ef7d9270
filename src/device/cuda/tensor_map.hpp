#pragma once

#include "device/cuda/driver.hpp"
#include "model/plan.hpp"

namespace ksweep {

/// Reads outside the tensor give zeros. Throws LaunchFailure, with the rules that a map must meet.
void encode_tiled_map(const Driver& driver, const TensorMapPlan& map, void* data, void* descriptor);

}  // namespace ksweep
