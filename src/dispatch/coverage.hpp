#pragma once

#include "dispatch/table.hpp"

// Which shapes a device's results speak for.
namespace ksweep {

/// Whether the shapes sample a space: drawn from ranges, or a hundred or more on no grid. A table
/// of such results is fitted to the space, not to each shape.
bool is_dense(const Results& results);

/// The boxes of the results' ranges, without those of a single shape. They test no condition.
std::vector<AxisTests> range_boxes(const Results& results);

/// The ranges in which some shape has a pick. Then, for the other shapes that have one, a box
/// around those of each combination of strings.
std::vector<AxisTests> covered_boxes(const Results& results, const DeviceTable& table);

/// A warning for each listed axis that was seen only at multiples of something, while the table
/// also has picks for other values.
Strings warnings_of_multiples(const Table& table);

}  // namespace ksweep
