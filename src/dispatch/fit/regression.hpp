#pragma once

#include <memory>

#include "dispatch/fit/regret_matrix.hpp"

// Fits each variant's time as a sum of products of features, chosen one at a time as in MARS
// (multivariate adaptive regression splines).
namespace ksweep {

/// A feature of one variant at each shape. None is negative.
struct FeatureValues {
  std::vector<float> by_shape;  ///< Over `scale`, which keeps products within a float's range.
  double scale = 1;             ///< No shape within the measured bounds has more.
};

/// Variants whose features mean the same. They share their terms, and differ in coefficients.
struct VariantGroup {
  Positions variants;
  std::vector<std::vector<std::shared_ptr<const FeatureValues>>> features;  ///< By variant.
};

/// The product of an earlier term and a feature. The first term of a sum is 1.
struct ProductTerm {
  std::size_t parent = 0;
  std::size_t feature = 0;

  bool operator==(const ProductTerm&) const = default;
};

struct Regression {
  std::vector<std::vector<ProductTerm>> terms;  ///< By group.

  /// In µs, by cell of the matrix, at all of the features' shapes. Only the ratios at one shape
  /// mean something: what slows all variants alike is not fitted.
  std::vector<double> times;
};

/// Learns from the `training` shapes alone. They are some or all of the `shapes_of_part` measured
/// ones that have these features.
Regression regress(const RegretMatrix& matrix, const std::vector<VariantGroup>& groups,
                   const Positions& training, std::size_t shapes_of_part);

}  // namespace ksweep
