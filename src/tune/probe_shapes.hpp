#pragma once

#include "model/results.hpp"

namespace ksweep {

/// Chooses the shapes for checks that are too slow to run at all of them. The choice does not
/// depend on times, so that another run finds the sanitizer's verdicts cached.
class ProbeShapes {
 public:
  /// `sizes` holds each shape's bytes.
  ProbeShapes(const Results& results, std::vector<double> sizes);

  /// Among the shapes at which a variant passed with one build: the largest that is still small,
  /// so that its loops go round more than once.
  std::size_t main_one(const std::vector<std::size_t>& shapes) const;

  /// That one, and the few fairly small ones that are least likely to fill their tiles.
  std::set<std::size_t> with_ragged_ones(std::vector<std::size_t> shapes) const;

 private:
  double small_size(const std::vector<std::size_t>& shapes) const;

  std::vector<double> sizes_;
  std::vector<int> evenness_;  // By shape: the factors of two in its axes.
};

}  // namespace ksweep
