#pragma once

#include <map>

#include "model/results.hpp"
#include "space/space.hpp"

namespace ksweep {

/// At one shape, the regret of each variant that has a time.
using ShapeLosses = std::map<VariantId, double>;

/// `allowance_us` of a loss counts as none.
ShapeLosses losses_at(const ShapeResult& shape, const Space& space, double allowance_us = 0);

}  // namespace ksweep
