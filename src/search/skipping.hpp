#pragma once

#include <set>

#include "model/results.hpp"
#include "space/space.hpp"

// The `skipping` search: every other shape tries all variants, and those between leave out the ones
// that lost clearly beside them.
namespace ksweep {

class SkippingPlan {
 public:
  explicit SkippingPlan(const std::vector<Shape>& shapes);

  /// The positions of the shapes, each after those that it learns from.
  const std::vector<std::size_t>& order() const { return order_; }

  /// What need not be tried at a shape. `results` are by position, and empty where not done yet.
  std::set<VariantId> losers_at(std::size_t shape, const std::vector<ShapeResult>& results,
                                const Space& space) const;

 private:
  struct Witnesses {
    std::size_t near;
    std::size_t far;
    bool are_both_below;  ///< As for the largest shape, which costs the most.
  };

  std::vector<std::optional<Witnesses>> witnesses_;  // By shape; none where all are tried.
  std::vector<std::size_t> order_;
};

}  // namespace ksweep
