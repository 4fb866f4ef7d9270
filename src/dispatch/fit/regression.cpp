#include "dispatch/fit/regression.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

#include "dispatch/fit/term_search.hpp"

namespace ksweep {
namespace {

// Which terms are chosen is partly luck, the more so the fewer the shapes. So a small sweep gets
// the mean of several fits, each of whose searches leaves out other shapes.
constexpr std::size_t most_searches = 4;
constexpr std::size_t shapes_in_all_searches = 1600;
// The search is the costly part of a fit, and learns little from more shapes than this.
constexpr std::size_t most_shapes_searched = 800;
constexpr std::size_t least_shapes_searched = 300;

constexpr double ridge = 5e-5;
constexpr int levelling_rounds = 5;
constexpr int passes = 2;
// How much a guessed time counts where the first pass predicted a better one.
constexpr double attention_to_guesses = 0.5;

// One variant's coefficients, by weighted least squares of its relative error.
class VariantSolver {
 public:
  VariantSolver(const RegretMatrix& matrix, std::size_t variant,
                const std::vector<std::shared_ptr<const FeatureValues>>& features,
                const std::vector<ProductTerm>& terms)
      : matrix_(&matrix), variant_(variant), count_(terms.size()) {
    values_.assign(matrix.timings().shape_count() * count_, 1);
    for (std::size_t i = 1; i < count_; ++i) {
      const float* feature = features[terms[i].feature]->by_shape.data();
      for (double* row = values_.data(); row != values_.data() + values_.size(); row += count_)
        row[i] = row[terms[i].parent] * *feature++;
    }
  }

  // `predicted` holds the regrets that an earlier pass gave, if there was one. A cell that it took
  // for a good one matters, however bad it is.
  void weigh(const Positions& shapes, const std::vector<double>& predicted) {
    rows_.clear();
    std::vector<double> products(count_ * count_);
    for (const std::size_t shape : shapes) {
      if (!matrix_->works(shape, variant_)) continue;
      const double regret = matrix_->regret(shape, variant_);
      const double hoped =
          predicted.empty() ? regret : std::min(regret, predicted[matrix_->at(shape, variant_)]);
      double attention = shape_attention(*matrix_, shape) * attention_at(hoped);
      if (matrix_->state(shape, variant_) == RegretMatrix::State::guessed) {
        if (hoped > regret / 2) continue;
        attention *= attention_to_guesses;
      }
      const Row& row = rows_.emplace_back(
          Row{shape, attention * attention, matrix_->best_us(shape) * (1 + regret)});
      const double* values = &values_[shape * count_];
      for (std::size_t i = 0; i < count_; ++i) {
        const double factor = values[i] * row.weight / (row.time_us * row.time_us);
        double* sums = &products[i * count_];
        for (std::size_t j = i; j < count_; ++j) sums[j] += factor * values[j];
      }
    }
    for (std::size_t i = 0; i < count_; ++i) {
      double& diagonal = products[i * count_ + i];
      diagonal = diagonal > 0 ? diagonal * (1 + ridge) : 1;
    }
    const auto size = static_cast<Eigen::Index>(count_);
    factor_.compute(Eigen::MatrixXd(Eigen::Map<Eigen::MatrixXd>(products.data(), size, size)));
  }

  void solve(const std::vector<double>& level) {
    Eigen::VectorXd right = Eigen::VectorXd::Zero(static_cast<Eigen::Index>(count_));
    double* sums = right.data();
    for (const auto& [shape, weight, time_us] : rows_) {
      const double* values = &values_[shape * count_];
      const double factor = weight * level[shape] / time_us;
      for (std::size_t i = 0; i < count_; ++i) sums[i] += factor * values[i];
    }
    right = factor_.solve(right);
    coefficients_.assign(right.data(), right.data() + count_);
  }

  void add_errors(const std::vector<double>& level, std::vector<double>& sums,
                  std::vector<double>& weights) const {
    for (const auto& [shape, weight, time_us] : rows_) {
      sums[shape] += weight * (level[shape] - time_at(shape) / time_us);
      weights[shape] += weight;
    }
  }

  double time_at(std::size_t shape) const {
    const double* values = &values_[shape * count_];
    const double* factors = coefficients_.data();
    double time_us = 0;
    for (std::size_t i = 0; i < count_; ++i) time_us += factors[i] * values[i];
    return time_us;
  }

  std::size_t variant() const { return variant_; }

 private:
  struct Row {
    std::size_t shape;
    double weight;
    double time_us;
  };

  const RegretMatrix* matrix_;
  std::size_t variant_;
  std::size_t count_;
  std::vector<double> values_;  // By shape and term.
  std::vector<Row> rows_;
  std::vector<double> coefficients_;
  Eigen::LLT<Eigen::MatrixXd> factor_;
};

void add_new_terms(const std::vector<ProductTerm>& added, std::vector<ProductTerm>& all) {
  Positions places = {0};
  for (std::size_t i = 1; i < added.size(); ++i) {
    const ProductTerm term{places[added[i].parent], added[i].feature};
    places.push_back(std::find(all.begin() + 1, all.end(), term) - all.begin());
    if (places.back() == all.size()) all.push_back(term);
  }
}

Regression regress_once(const RegretMatrix& matrix, const std::vector<VariantGroup>& groups,
                        const Positions& training, const Positions& searched) {
  Regression fitted{search_terms(matrix, groups, searched), {}};
  std::vector<VariantSolver> solvers;
  for (std::size_t at = 0; at < groups.size(); ++at) {
    for (std::size_t i = 0; i < groups[at].variants.size(); ++i)
      solvers.emplace_back(matrix, groups[at].variants[i], groups[at].features[i],
                           fitted.terms[at]);
  }
  std::vector<double> level(matrix.timings().shape_count(), 1);
  std::vector<double> predicted;
  fitted.times.assign(matrix.cell_count(), HUGE_VAL);
  for (int pass = 0; pass < passes; ++pass) {
    for (VariantSolver& solver : solvers) solver.weigh(training, predicted);
    for (int round = 0; round < levelling_rounds; ++round) {
      std::vector<double> sums(level.size());
      std::vector<double> weights(level.size());
      for (VariantSolver& solver : solvers) {
        solver.solve(level);
        solver.add_errors(level, sums, weights);
      }
      relevel(training, sums, weights, level);
    }
    predicted.resize(matrix.cell_count());
    for (const VariantSolver& solver : solvers) {
      for (std::size_t shape = 0; shape < level.size(); ++shape) {
        const std::size_t cell = matrix.at(shape, solver.variant());
        fitted.times[cell] = solver.time_at(shape);
        predicted[cell] = fitted.times[cell] / (level[shape] * matrix.best_us(shape)) - 1;
      }
    }
  }
  return fitted;
}

}  // namespace

Regression regress(const RegretMatrix& matrix, const std::vector<VariantGroup>& groups,
                   const Positions& training, std::size_t shapes_of_part) {
  // Where the shapes are cut into parts, each with a regression, those share the time.
  const std::size_t others = matrix.shapes().size() - shapes_of_part;
  const std::size_t most_searched = std::max(
      least_shapes_searched, most_shapes_searched * shapes_of_part / matrix.shapes().size());
  const std::size_t count = std::clamp<std::size_t>(
      shapes_in_all_searches / std::max<std::size_t>(training.size() + others, 1), 1,
      most_searches);
  const Positions order = sample_of(training, training.size());
  Regression mean{std::vector(groups.size(), std::vector<ProductTerm>(1)),
                  std::vector<double>(matrix.cell_count())};
  for (std::size_t search = 0; search < count; ++search) {
    Positions searched;
    for (std::size_t i = 0; i < order.size() && searched.size() < most_searched; ++i) {
      if (count == 1 || i % most_searches != search) searched.push_back(order[i]);
    }
    const Regression one = regress_once(matrix, groups, training, searched);
    for (std::size_t cell = 0; cell < one.times.size(); ++cell)
      mean.times[cell] += one.times[cell] / static_cast<double>(count);
    for (std::size_t at = 0; at < groups.size(); ++at) add_new_terms(one.terms[at], mean.terms[at]);
  }
  return mean;
}

}  // namespace ksweep
