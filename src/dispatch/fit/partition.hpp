#pragma once

#include "dispatch/fit/acceptable_picks.hpp"

namespace ksweep {

/// Up to this many values of a string axis are cut off one by one, and more all at once.
inline constexpr std::size_t few_strings = 32;

/// Some of the shapes. They share one rule, or are cut along an axis: into ranges of an integer, or
/// into some strings, in order, and all others.
struct Box {
  Positions shapes;
  std::size_t axis = 0;
  std::vector<Box> parts{};
  std::vector<Value> cuts{};  ///< For each part but the last: its upper bound, or its string.
  Positions picks{};

  bool is_rule() const { return parts.empty(); }
};

/// Cuts the shapes into boxes that can each share a rule: the fewest along one axis and on small
/// grids, and nearly so on large ones. Cuts and picks are left empty.
Box partition(const TimingMatrix& matrix, const AcceptablePicks& acceptable);

}  // namespace ksweep
