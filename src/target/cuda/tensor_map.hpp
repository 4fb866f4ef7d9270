#pragma once

#include "target/cuda/driver.hpp"
#include "target/plan.hpp"

namespace ksweep {

/// Reads outside the tensor give zeros. Throws LaunchFailure, with the rules that a map must meet.
void encode_tiled_map(const Driver& driver, const TensorMapPlan& map, void* data, void* descriptor);

}  // namespace ksweep
