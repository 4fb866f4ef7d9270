#pragma once

#include "dispatch/fit/feature_table.hpp"
#include "dispatch/fit/rule_tree.hpp"

// A regression's formulas are too long for `select`. But within one rule only the differences
// between a few picks matter, and a few terms give those.
namespace ksweep {

/// A pick's time in µs, less a part that all picks of its rule share.
struct ShortCost {
  std::size_t variant = 0;
  std::vector<ProductTerm> terms{};
  std::vector<double> coefficients{};  ///< Of scaled features. Most are 0.

  double at(const FeatureTable& features, std::size_t shape) const;
};

/// Costs that rank a leaf's picks as the tree does, within a budget of instructions. A pick that
/// they never rank first gets none.
std::vector<ShortCost> short_costs(const RegretMatrix& matrix, const FeatureTable& features,
                                   const Regression& fitted, const RuleTree& tree,
                                   const RuleTree::Leaf& leaf);

/// The valid pick that costs least, if there is one.
std::optional<std::size_t> cheapest_at(const RegretMatrix& matrix, const FeatureTable& features,
                                       const std::vector<ShortCost>& costs, std::size_t shape);

}  // namespace ksweep
