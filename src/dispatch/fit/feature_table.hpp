#pragma once

#include "dispatch/fit/regression.hpp"
#include "dispatch/fit/shape_features.hpp"
#include "expr/bounds.hpp"

namespace ksweep {

/// The features of every variant at some of a matrix's shapes. They hold only within the bounds of
/// those shapes, where none can overflow or divide by zero.
struct FeatureTable {
  FeatureTable(const RegretMatrix& matrix, const Positions& shapes);

  NameBounds bounds;  ///< Of the integer axes.
  /// Of the variants that were timed at one of the shapes.
  std::vector<VariantGroup> groups;
  /// By variant, in the order of its group's features. They read only axes.
  std::vector<std::vector<ShapeFeature>> formulas;

  /// An operation in a formula. Equal ones have the same number, in any feature of any variant.
  struct Step {
    std::size_t number;
    double instructions;  ///< Roughly.
  };
  std::vector<std::vector<std::vector<Step>>> steps;  ///< By variant and feature.
  std::size_t step_count = 0;

  struct Place {
    std::size_t group = 0;
    std::size_t member = 0;
  };
  std::vector<Place> places;  ///< By variant.

  const std::vector<std::shared_ptr<const FeatureValues>>& values_of(std::size_t variant) const {
    return groups[places[variant].group].features[places[variant].member];
  }
};

}  // namespace ksweep
