#pragma once

#include "dispatch/partition.hpp"

namespace ksweep {

/// Where neighbouring rules could both serve some shapes, gives each to the one that is faster
/// there. Their picks must be chosen, and should be chosen again afterwards.
void settle_borders(const Evidence& evidence, const Demands& demands, Region& region);

/// Thresholds by axis.
using Thresholds = std::map<std::size_t, std::set<std::int64_t>>;

/// Puts each threshold between two measured values: at a `preferred` one; else hard by the last
/// value where a failing pick worked; else where the two picks' times cross.
void place_cuts(const Evidence& evidence, const Thresholds& preferred, Region& region);

}  // namespace ksweep
