#pragma once

#include <set>
#include <unordered_set>

#include "search/losses.hpp"
#include "space/regions.hpp"

namespace ksweep {

/// Chooses shapes in a sweep's ranges, each once, and learns from what was measured at them.
class ShapeChooser {
 public:
  ShapeChooser(std::vector<Region> regions, std::uint64_t seed);

  const Traffic& traffic() const { return traffic_; }

  /// Takes a shape out of what may be chosen. False when it was taken already.
  bool claim(const Shape& shape);

  /// As the traffic has them. Nothing when hardly any is left.
  std::optional<Shape> next_at_random();

  /// The same, but more often where no one variant is good at all the nearest measured shapes.
  std::optional<Shape> next_in_doubt();

  /// `is_complete` where every variant was tried.
  void observe(const Shape& shape, ShapeLosses losses, bool is_complete);

  /// For a variant that turned out to be faulty: the others' losses no longer refer to it.
  void forget(VariantId id);

  const std::vector<ShapeLosses>& complete_losses() const { return complete_.losses; }

  /// Leaves out those that were far behind at each of the nearest complete shapes.
  std::set<VariantId> worth_trying(const Shape& shape, std::set<VariantId> contenders) const;

 private:
  struct Observed {
    std::vector<Position> places;
    std::vector<ShapeLosses> losses;
  };

  std::optional<Shape> draw_unclaimed();
  double doubt_at(const Shape& shape) const;

  Traffic traffic_;
  std::mt19937_64 random_;
  std::unordered_set<std::string> claimed_;
  Observed all_;
  Observed complete_;
};

}  // namespace ksweep
