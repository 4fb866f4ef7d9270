#pragma once

#include "model/results.hpp"

namespace ksweep {

/// Sets a finalist's time against the device's ceilings, and reads its counters, if it has any.
/// `written_share` is the part of the shape's bytes that is not input.
Explanation explain(const Finalist& finalist, const ShapeResult& shape,
                    const Environment& environment, double written_share);

}  // namespace ksweep
