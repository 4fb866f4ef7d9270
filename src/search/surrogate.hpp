#pragma once

#include <Eigen/Core>
#include <span>

#include "search/features.hpp"

namespace ksweep {

/// A Gaussian process that predicts a score, higher being better. Two variants of one
/// implementation correlate by exp(-sum of weight x distance) over their features; the weights are
/// learnt from the scores.
class Surrogate {
 public:
  Surrogate(const Features& features, std::size_t implementations);

  /// Scores should have a mean near 0 and a spread near 1.
  void fit(std::vector<Point> points, const std::vector<double>& scores);

  /// The positions of `count` candidates with the most expected improvement. Each pick, like each
  /// of `pending`, counts as known, so that the next one looks elsewhere.
  std::vector<std::size_t> choose(const std::vector<Point>& candidates,
                                  const std::vector<Point>& pending, std::size_t count) const;

 private:
  Eigen::MatrixXd correlations(std::span<const Point> a, std::span<const Point> b) const;
  Eigen::MatrixXd noisy_correlations() const;
  void improve_weights();

  std::vector<Eigen::Index> first_weight_;  // By implementation.
  Eigen::ArrayXd prior_;                    // These three end with the noise's term.
  Eigen::ArrayXd log_weights_;
  Eigen::ArrayXd gradient_scale_;
  std::vector<Point> points_;
  Eigen::VectorXd scores_;
};

}  // namespace ksweep
