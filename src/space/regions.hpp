#pragma once

#include <random>
#include <span>

#include "model/kernel.hpp"
#include "model/region.hpp"

namespace ksweep {

/// Where a shape lies. Each coordinate runs from 0 to 1, and traffic is uniform in them.
struct Position {
  std::size_t region = 0;
  std::vector<double> coordinates{};
};

/// The shapes that a sweep's ranges hold, and how often each occurs.
class Traffic {
 public:
  explicit Traffic(std::vector<Region> regions);

  /// Overlaps count twice.
  double shape_count() const;

  Shape draw(std::mt19937_64& random) const;

  /// In the first region that holds it; nothing where none does.
  std::optional<Position> place_of(const Shape& shape) const;

  /// For each shape, the share of the traffic that is nearer to it than to the others.
  std::vector<double> shares(std::span<const Shape> shapes) const;

 private:
  std::vector<Region> regions_;
  std::vector<double> weights_up_to_;
};

/// The positions of up to `count` of `places` that share the region of `place`, nearest first.
std::vector<std::size_t> nearest_places(const Position& place, std::span<const Position> places,
                                        std::size_t count);

}  // namespace ksweep
