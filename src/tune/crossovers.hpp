#pragma once

#include "model/results.hpp"
#include "space/space.hpp"

namespace ksweep {

/// One step of bisection: a shape between each two neighbours along an integer axis that no one
/// variant serves within 1%. It is the nearest to the middle at which `require` allows both of
/// their winners, since elsewhere the two cannot meet.
std::vector<Shape> shapes_at_crossovers(const std::vector<ShapeResult>& measured,
                                        const Space& space, const DeviceFacts& facts,
                                        double tick_us);

}  // namespace ksweep
