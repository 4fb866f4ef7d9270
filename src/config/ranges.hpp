#pragma once

#include "config/field.hpp"
#include "model/kernel.hpp"
#include "model/region.hpp"

namespace ksweep {

inline constexpr std::size_t most_regions = 1000;

/// Reads {"min", "max", "step", "scale"} for the axis at that position.
AxisRange read_range(const Field& field, std::size_t axis, const Shape& defaults);

/// The shapes at the ends of a region's ranges: all combinations of up to three, else the least and
/// the greatest.
std::vector<Shape> corners_of(const Region& region);

}  // namespace ksweep
