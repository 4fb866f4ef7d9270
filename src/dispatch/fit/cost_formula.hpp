#pragma once

#include "dispatch/fit/short_costs.hpp"

namespace ksweep {

/// Writes a rule's costs in integers of one unit. A shape beyond the features' bounds costs what
/// the nearest one within them does. `typical_us` is a time among the rule's shapes.
std::vector<Cost> cost_formulas(const FeatureTable& features, const std::vector<ShortCost>& costs,
                                const AxisTests& when, const Bindings& axes, double typical_us);

}  // namespace ksweep
