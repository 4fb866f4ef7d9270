#pragma once

#include <vector>

#include "config/sweep.hpp"

namespace ksweep {

/// Two shapes that differ on one axis alone, with none between them.
struct Step {
  std::size_t axis;
  std::size_t low;  ///< Positions of shapes.
  std::size_t high;
};

std::vector<Step> steps_between(const std::vector<Shape>& shapes);

inline constexpr std::size_t most_shapes_all_related = 50;

/// For each shape, the positions of those that should try its winner, nearest first: all others,
/// or past `most_shapes_all_related` only the next ones along each axis.
std::vector<std::vector<std::size_t>> related_shapes(const std::vector<Shape>& shapes);

}  // namespace ksweep
