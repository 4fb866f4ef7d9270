#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "space/space.hpp"

namespace ksweep {

/// A variant as the model sees it.
struct Point {
  std::size_t implementation = 0;
  std::vector<float> features;
};

/// Describes each parameter in up to three ways, and leaves it to the model to weigh them: by
/// which value it has, by its size, and by the power of two that divides it (as warps, vectors and
/// tiles care about).
class Features {
 public:
  explicit Features(const Space& space);

  Point point(VariantId id) const;

  /// How many an implementation's points have.
  std::size_t count(std::size_t implementation) const { return columns_[implementation].size(); }

 private:
  struct Column {
    std::size_t parameter;
    std::vector<float> by_position;
  };

  const Space* space_;
  std::vector<std::vector<Column>> columns_;
};

/// How far apart two values of one feature are: 0 to 1. Labels are whole numbers, so any two differ
/// by 1.
inline float feature_distance(float a, float b) { return std::min(std::abs(a - b), 1.0F); }

}  // namespace ksweep
