#pragma once

#include <functional>

#include "model/kernel.hpp"

namespace ksweep {

/// Draws up to `count` shapes inside the cells that the given ones mark out: each integer axis
/// moves to a value between two neighbouring ones, all at once. Half of the shapes are ragged, and
/// half round. `take` is offered each, and may refuse it; then a rounder one of that cell is tried.
/// Strings and `fixed_axes` keep their values.
std::vector<Shape> draw_between(const std::vector<Shape>& given, const Strings& fixed_axes,
                                std::size_t count, std::uint64_t seed,
                                const std::function<bool(const Shape&)>& take);

}  // namespace ksweep
