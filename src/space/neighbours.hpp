#pragma once

#include <vector>

#include "config/sweep.hpp"

namespace ksweep {

inline constexpr std::size_t most_shapes_all_related = 50;

/// For each shape, the positions of those that should try its winner, nearest first: all others,
/// or past `most_shapes_all_related` only the next ones along each axis.
std::vector<std::vector<std::size_t>> related_shapes(const std::vector<Shape>& shapes);

}  // namespace ksweep
