#include "dispatch/fit/term_search.hpp"

#include <algorithm>
#include <cmath>

#include "support/signals.hpp"

namespace ksweep {
namespace {

constexpr std::size_t most_terms = 48;
constexpr std::size_t most_factors = 4;
constexpr std::size_t shapes_per_term = 6;
// A term must explain this many times what one of pure noise would.
constexpr double least_significance = 2;
// Keeps a term that is nearly a sum of the others from looking good.
constexpr float least_novelty = 1e-3F;
// Costs are summed in 64 bits, which must leave each coefficient some digits.
constexpr double largest_product = 0x1p46;
// Until there are this many terms, the errors that all variants share say nothing.
constexpr std::size_t terms_before_rescaling = 5;
constexpr double half_attention_regret = 0.15;

// Sums of four lanes are quick, and come out the same at any level of optimisation.
using Lanes = float __attribute__((vector_size(16)));
constexpr std::size_t lane_count = 4;

// A value for each of a variant's rows, padded with zeros.
class RowVector {
 public:
  explicit RowVector(std::size_t rows) : blocks_((rows / (2 * lane_count) + 1) * 2) {}

  float get(std::size_t row) const { return blocks_[row / lane_count][row % lane_count]; }
  void set(std::size_t row, double value) {
    blocks_[row / lane_count][row % lane_count] = static_cast<float>(value);
  }

  float dot(const RowVector& other) const {
    Lanes even{};
    Lanes odd{};
    const Lanes* end = blocks_.data() + blocks_.size();
    for (const Lanes *a = blocks_.data(), *b = other.blocks_.data(); a != end; a += 2, b += 2) {
      even += a[0] * b[0];
      odd += a[1] * b[1];
    }
    even += odd;
    return (even[0] + even[1]) + (even[2] + even[3]);
  }

  RowVector times(RowVector other) const {
    const Lanes* own = blocks_.data();
    for (Lanes& block : other.blocks_) block *= *own++;
    return other;
  }

  void subtract_part_along(const RowVector& unit) {
    const float length = dot(unit);
    const Lanes* theirs = unit.blocks_.data();
    for (Lanes& block : blocks_) block -= length * *theirs++;
  }

  // To a length of 1; to nothing if it is shorter than `least`.
  void normalise(float least) {
    const float length = std::sqrt(dot(*this));
    for (Lanes& block : blocks_) block *= length > least ? 1 / length : 0;
  }

 private:
  std::vector<Lanes> blocks_;
};

// One variant's least squares problem, in which each row is scaled to an error that is relative.
// Candidates are counted by parent, then by feature.
class VariantProblem {
 public:
  VariantProblem(const RegretMatrix& matrix, std::size_t variant,
                 const std::vector<std::shared_ptr<const FeatureValues>>& features,
                 const Positions& shapes) {
    for (const std::size_t shape : shapes) {
      if (matrix.state(shape, variant) == RegretMatrix::State::timed) shapes_.push_back(shape);
    }
    RowVector constant(shapes_.size());
    features_.assign(features.size(), constant);
    for (std::size_t row = 0; row < shapes_.size(); ++row) {
      const std::size_t shape = shapes_[row];
      const double regret = matrix.regret(shape, variant);
      attention_.push_back(shape_attention(matrix, shape) * attention_at(regret));
      constant.set(row, attention_.back() / (matrix.best_us(shape) * (1 + regret)));
      for (std::size_t i = 0; i < features.size(); ++i)
        features_[i].set(row, features[i]->by_shape[shape]);
    }
    for (const RowVector& feature : features_) squares_.push_back(feature.times(feature));
    add_column(std::move(constant), true);
  }

  std::size_t rows() const { return shapes_.size(); }
  double error() const { return residual_.dot(residual_); }

  void add_term(std::size_t candidate, bool is_parent) {
    add_column(
        parents_[candidate / features_.size()].times(features_[candidate % features_.size()]),
        is_parent);
  }

  // `level` is the factor on the time that all variants share, by shape.
  void find_residual(const std::vector<double>& level) {
    residual_ = RowVector(rows());
    for (std::size_t row = 0; row < rows(); ++row)
      residual_.set(row, attention_[row] * level[shapes_[row]]);
    for (const RowVector& unit : basis_) residual_.subtract_part_along(unit);
  }

  void add_errors(std::vector<double>& sums, std::vector<double>& weights) const {
    for (std::size_t row = 0; row < rows(); ++row) {
      sums[shapes_[row]] += attention_[row] * residual_.get(row);
      weights[shapes_[row]] += attention_[row] * attention_[row];
    }
  }

  // By how much each candidate would lower the squared error.
  void add_gains(std::vector<double>& gains) const {
    gains.resize(lengths_.size());
    for (std::size_t parent = 0, at = 0; parent < parents_.size(); ++parent) {
      const RowVector weighted = parents_[parent].times(residual_);
      for (std::size_t i = 0; i < features_.size(); ++i, ++at) {
        if (lengths_[at] == 0) continue;
        const double along = weighted.dot(features_[i]);
        gains[at] += along * along / (std::max(0.0, novel_[at]) + least_novelty * lengths_[at]);
      }
    }
  }

 private:
  void add_column(RowVector column, bool is_parent) {
    column.normalise(0);
    RowVector unit = column;
    for (int pass = 0; pass < 2; ++pass) {
      for (const RowVector& earlier : basis_) unit.subtract_part_along(earlier);
    }
    unit.normalise(least_novelty);
    for (std::size_t parent = 0; parent < parents_.size(); ++parent) discount(parent, unit);
    basis_.push_back(std::move(unit));
    if (!is_parent) return;
    const RowVector square = column.times(column);
    for (const RowVector& feature : squares_) {
      lengths_.push_back(square.dot(feature));
      novel_.push_back(lengths_.back());
    }
    parents_.push_back(std::move(column));
    for (const RowVector& earlier : basis_) discount(parents_.size() - 1, earlier);
  }

  void discount(std::size_t parent, const RowVector& unit) {
    const RowVector weighted = parents_[parent].times(unit);
    for (std::size_t i = 0; i < features_.size(); ++i) {
      const double along = weighted.dot(features_[i]);
      novel_[parent * features_.size() + i] -= along * along;
    }
  }

  Positions shapes_;
  std::vector<double> attention_;
  std::vector<RowVector> features_;
  std::vector<RowVector> squares_;
  std::vector<RowVector> parents_;  // The terms that may gain a factor.
  std::vector<RowVector> basis_;    // Orthonormal, spanning the terms.
  RowVector residual_{0};
  // By candidate: its squared length, and that of its part outside the basis.
  std::vector<double> lengths_;
  std::vector<double> novel_;
};

class GroupSearch {
 public:
  GroupSearch(const RegretMatrix& matrix, const VariantGroup& group, const Positions& shapes)
      : group_(&group) {
    for (std::size_t i = 0; i < group.variants.size(); ++i)
      problems.emplace_back(matrix, group.variants[i], group.features[i], shapes);
    parents_.push_back({0, 0, std::vector<double>(problems.size(), 1)});
  }

  // False once no term is worth adding.
  bool add_term() {
    std::vector<double> gains;
    double error = 0;
    std::size_t rows = 0;
    std::size_t most_rows = 0;
    for (const VariantProblem& problem : problems) {
      error += problem.error();
      rows += problem.rows();
      most_rows = std::max(most_rows, problem.rows());
    }
    if (is_done_ || terms.size() >= std::min(most_terms, most_rows / shapes_per_term)) return false;
    for (const VariantProblem& problem : problems) problem.add_gains(gains);
    // The best of many candidates explains about this much noise for a single variant.
    constexpr double luck = 4;
    constexpr double least_noise = 1e-6;
    double best_gain = least_significance * (static_cast<double>(problems.size()) + luck) *
                       std::max(least_noise, error / static_cast<double>(rows));
    std::optional<std::size_t> best;
    for (std::size_t candidate = 0; candidate < gains.size(); ++candidate) {
      // An earlier feature is a simpler one, and wins a tie that rounding alone would decide.
      if (gains[candidate] <= best_gain * 1.001) continue;
      const std::vector<double> scales = scales_of(candidate);
      if (*std::max_element(scales.begin(), scales.end()) > largest_product) continue;
      best = candidate;
      best_gain = gains[candidate];
    }
    is_done_ = !best;
    if (is_done_) return false;
    const Parent parent = parents_[*best / feature_count()];
    const bool is_parent = parent.factors + 1 < most_factors;
    if (is_parent) parents_.push_back({terms.size(), parent.factors + 1, scales_of(*best)});
    terms.push_back({parent.term, *best % feature_count()});
    for (VariantProblem& problem : problems) problem.add_term(*best, is_parent);
    return true;
  }

  std::vector<VariantProblem> problems;
  std::vector<ProductTerm> terms = {{}};

 private:
  struct Parent {
    std::size_t term;
    std::size_t factors;
    std::vector<double> scales;  // By variant.
  };

  std::size_t feature_count() const { return group_->features[0].size(); }

  std::vector<double> scales_of(std::size_t candidate) const {
    std::vector<double> scales = parents_[candidate / feature_count()].scales;
    for (std::size_t i = 0; i < scales.size(); ++i)
      scales[i] *= group_->features[i][candidate % feature_count()]->scale;
    return scales;
  }

  const VariantGroup* group_;
  std::vector<Parent> parents_;
  bool is_done_ = false;
};

}  // namespace

// The regret is squashed first, so that even a variant ten times as slow keeps some.
double attention_at(double regret) {
  const double loss = std::max(regret, 0.0);
  return 1 / (1 + 2 * loss / (2 + loss) / half_attention_regret);
}

// A rare shape still teaches about the common ones, so weights count only in part.
double shape_attention(const RegretMatrix& matrix, std::size_t shape) {
  return std::sqrt(std::sqrt(std::clamp(matrix.weight(shape), 0.01, 100.0)));
}

std::vector<std::vector<ProductTerm>> search_terms(const RegretMatrix& matrix,
                                                   const std::vector<VariantGroup>& groups,
                                                   const Positions& shapes) {
  std::vector<GroupSearch> searches;
  for (const VariantGroup& group : groups) searches.emplace_back(matrix, group, shapes);
  const auto for_each_problem = [&](const auto& act) {
    for (GroupSearch& search : searches)
      std::for_each(search.problems.begin(), search.problems.end(), act);
  };
  std::vector<double> level(matrix.timings().shape_count(), 1);
  const auto find_residual = [&](VariantProblem& problem) { problem.find_residual(level); };
  bool has_grown = true;
  for (std::size_t step = 0; has_grown; ++step) {
    throw_if_interrupted();
    for_each_problem(find_residual);
    if (step >= terms_before_rescaling) {
      std::vector<double> sums(level.size());
      std::vector<double> weights(level.size());
      for_each_problem([&](const VariantProblem& problem) { problem.add_errors(sums, weights); });
      relevel(shapes, sums, weights, level);
      for_each_problem(find_residual);
    }
    has_grown = false;
    for (GroupSearch& search : searches) has_grown |= search.add_term();
  }
  std::vector<std::vector<ProductTerm>> terms;
  for (const GroupSearch& search : searches) terms.push_back(search.terms);
  return terms;
}

void relevel(const Positions& shapes, const std::vector<double>& errors,
             const std::vector<double>& weights, std::vector<double>& level) {
  double sum = 0;
  for (const std::size_t shape : shapes) {
    if (weights[shape] > 0) level[shape] -= errors[shape] / weights[shape];
    sum += level[shape] = std::clamp(level[shape], 0.5, 2.0);
  }
  for (const std::size_t shape : shapes) level[shape] *= static_cast<double>(shapes.size()) / sum;
}

}  // namespace ksweep
