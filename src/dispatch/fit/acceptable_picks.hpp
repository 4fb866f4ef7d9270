#pragma once

#include <span>

#include "dispatch/fit/timing_matrix.hpp"

namespace ksweep {

/// Positions of shapes, or of variants.
using Positions = std::vector<std::size_t>;

/// Which variants a rule may pick at each shape. A rule's picks serve a shape when the first that
/// `require` allows there is good; or, where none is good, when it allows none of them.
class AcceptablePicks {
 public:
  /// `good` lists variants for each shape, in order.
  AcceptablePicks(const TimingMatrix& matrix, std::vector<Positions> good);

  const Positions& good(std::size_t shape) const { return good_[shape]; }
  bool is_good(std::size_t shape, std::size_t variant) const;

  /// Whether one list of picks can serve all of these shapes.
  bool can_share_a_rule(std::span<const std::size_t> shapes) const;

  /// The variants that can lead such a list: good at some of the shapes, and excluded at the rest.
  Positions leaders(std::span<const std::size_t> shapes) const;

 private:
  using Bits = std::vector<std::uint64_t>;

  Bits harmless_at_all(std::span<const std::size_t> shapes) const;

  std::vector<Positions> good_;
  Positions contenders_;  // Good somewhere. Bits count among these.
  std::vector<Bits> good_bits_;
  std::vector<Bits> harmless_bits_;  // Good or excluded.
};

}  // namespace ksweep
