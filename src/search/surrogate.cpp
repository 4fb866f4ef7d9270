#include "search/surrogate.hpp"

#include <Eigen/Cholesky>
#include <numbers>

namespace ksweep {
namespace {

using Eigen::ArrayXd;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// Before any data, variants that differ in every way correlate by exp(-total).
constexpr double prior_total_weight = 4;
constexpr double prior_noise = 0.02;
constexpr int steps_per_fit = 4;
constexpr double step_size = 0.25;

double expected_improvement(double gain, double variance) {
  const double deviation = std::sqrt(std::max(variance, 1e-12));
  const double z = gain / deviation;
  const double density = std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  return gain * std::erfc(-z / std::numbers::sqrt2) / 2 + deviation * density;
}

}  // namespace

Surrogate::Surrogate(const Features& features, std::size_t implementations) {
  std::vector<double> prior;
  for (std::size_t i = 0; i < implementations; ++i) {
    first_weight_.push_back(static_cast<Index>(prior.size()));
    const std::size_t count = features.count(i);
    if (count > 0) prior.insert(prior.end(), count, std::log(prior_total_weight / count));
  }
  prior.push_back(std::log(prior_noise));
  log_weights_ = prior_ = ArrayXd::Map(prior.data(), static_cast<Index>(prior.size()));
  gradient_scale_ = ArrayXd::Ones(prior_.size());
}

MatrixXd Surrogate::correlations(std::span<const Point> a, std::span<const Point> b) const {
  const Eigen::ArrayXf weights = log_weights_.exp().cast<float>();
  // A feature to a column, so that one point meets all of `a` in vector instructions.
  std::size_t widest = 0;
  for (const Point& point : a) widest = std::max(widest, point.features.size());
  Eigen::ArrayXXf features = Eigen::ArrayXXf::Zero(a.size(), widest);
  Eigen::ArrayXf implementations(a.size());
  for (Index i = 0; i < features.rows(); ++i) {
    implementations[i] = a[i].implementation;
    for (std::size_t f = 0; f < a[i].features.size(); ++f) features(i, f) = a[i].features[f];
  }
  MatrixXd result(a.size(), b.size());
  Eigen::ArrayXf exponent(a.size());
  for (Index j = 0; j < result.cols(); ++j) {
    constexpr float unrelated = 50;
    exponent = unrelated * (implementations - b[j].implementation).abs().min(1);
    for (std::size_t f = 0; f < std::min(widest, b[j].features.size()); ++f) {
      exponent += weights[first_weight_[b[j].implementation] + f] *
                  (features.col(f) - b[j].features[f]).abs().min(1);
    }
    result.col(j) = (-exponent).exp().cast<double>();
  }
  return result;
}

MatrixXd Surrogate::noisy_correlations() const {
  constexpr double least_noise = 1e-3;  // Keeps the matrix positive despite rounding.
  MatrixXd matrix = correlations(points_, points_);
  matrix.diagonal().array() += least_noise + std::exp(log_weights_[log_weights_.size() - 1]);
  return matrix;
}

// One step of RMSProp up the marginal likelihood, with the scores' variance at its best value.
void Surrogate::improve_weights() {
  const Index count = scores_.size();
  const MatrixXd matrix = noisy_correlations();
  const MatrixXd inverse = matrix.llt().solve(MatrixXd::Identity(count, count));
  const VectorXd solved = inverse * scores_;
  const double variance = scores_.dot(solved) / count + 1e-9;
  const MatrixXd slope = solved * solved.transpose() / variance - inverse;

  ArrayXd gradient = ArrayXd::Zero(log_weights_.size());
  for (Index j = 0; j < count; ++j) {
    const Point& b = points_[j];
    for (Index i = 0; i < j; ++i) {
      if (points_[i].implementation != b.implementation) continue;
      const double pull = slope(i, j) * matrix(i, j);
      for (std::size_t f = 0; f < b.features.size(); ++f) {
        gradient[first_weight_[b.implementation] + f] -=
            pull * feature_distance(points_[i].features[f], b.features[f]);
      }
    }
  }
  gradient[gradient.size() - 1] = slope.trace() / 2;
  // Each logarithm has a normal prior of deviation 1.
  gradient = gradient * log_weights_.exp() - (log_weights_ - prior_);
  gradient_scale_ = 0.8 * gradient_scale_ + 0.2 * gradient.square();
  log_weights_ += step_size * gradient / (gradient_scale_.sqrt() + 0.5);
}

void Surrogate::fit(std::vector<Point> points, const std::vector<double>& scores) {
  points_ = std::move(points);
  scores_ = VectorXd::Map(scores.data(), static_cast<Index>(scores.size()));
  for (int step = 0; step < steps_per_fit; ++step) improve_weights();
}

std::vector<std::size_t> Surrogate::choose(const std::vector<Point>& candidates,
                                           const std::vector<Point>& pending,
                                           std::size_t count) const {
  std::vector<Point> all = candidates;
  all.insert(all.end(), pending.begin(), pending.end());
  const Eigen::LLT<MatrixXd> factor(noisy_correlations());
  const MatrixXd whitened = factor.matrixL().solve(correlations(points_, all));
  const VectorXd whitened_scores = factor.matrixL().solve(scores_);
  const double scale = whitened_scores.squaredNorm() / scores_.size();
  const VectorXd mean = whitened.transpose() * whitened_scores;
  ArrayXd variance = 1 - whitened.colwise().squaredNorm().transpose().array();

  // Each pick is treated as already measured at its predicted mean. That lowers the variance near
  // it, so the next pick goes elsewhere.
  double best = scores_.maxCoeff();
  std::vector<VectorXd> updates;
  const auto assume_known = [&](Index known) {
    VectorXd shared =
        correlations(all, {&all[known], 1}) - whitened.transpose() * whitened.col(known);
    for (const VectorXd& update : updates) shared -= update * update[known];
    updates.emplace_back(shared / std::sqrt(std::max(shared[known], 0.0) + prior_noise));
    variance -= updates.back().array().square();
    best = std::max(best, mean[known]);
  };
  for (std::size_t i = candidates.size(); i < all.size(); ++i) assume_known(i);

  std::vector<std::size_t> chosen;
  std::vector<bool> is_chosen(candidates.size());
  while (chosen.size() < std::min(count, candidates.size())) {
    std::optional<std::pair<double, std::size_t>> top;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      const double worth = expected_improvement(mean[i] - best, scale * variance[i]);
      if (!is_chosen[i] && (!top || worth > top->first)) top = {worth, i};
    }
    chosen.push_back(top->second);
    is_chosen[top->second] = true;
    assume_known(top->second);
  }
  return chosen;
}

}  // namespace ksweep
