#pragma once

#include "dispatch/fit/partition.hpp"

namespace ksweep {

/// Where neighbouring rules could both serve some shapes, gives each to the one that is faster
/// there. Their picks must be chosen, and should be chosen again afterwards.
void assign_boundary_shapes(const TimingMatrix& matrix, const AcceptablePicks& acceptable,
                            Box& box);

/// Thresholds by axis.
using Thresholds = std::map<std::size_t, std::set<std::int64_t>>;

/// Puts each threshold between two measured values: at a `preferred` one; else hard by the last
/// value where a failing pick worked; else where the two picks' times cross.
void place_thresholds(const TimingMatrix& matrix, const Thresholds& preferred, Box& box);

}  // namespace ksweep
