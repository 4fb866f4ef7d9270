#include "dispatch/fit/short_costs.hpp"

#include <algorithm>
#include <cmath>

#include "dispatch/fit/term_search.hpp"

namespace ksweep {
namespace {

// For all of a rule's costs together. It keeps `select` under 100 ns.
constexpr double instruction_budget = 240;
constexpr double instructions_per_factor = 2;
constexpr std::size_t most_shapes_shortened_on = 400;
constexpr double shortening_ridge = 1e-4;
// A term must lower the mean square of the relative error by this much.
constexpr double least_term_gain = 1e-6;

// A term of one pick, as it might join the chosen ones.
struct Offer {
  std::size_t pick;
  std::size_t term;
  std::vector<double> values;  // By shape.
  double length = 0;           // Squared, as is the next.
  double novel = 0;            // Of its part that the chosen ones do not span.
  double along_error = 0;
  std::vector<double> along_chosen{};  // Its row of their Cholesky factor.
  bool is_chosen = false;
};

// Least squares of the picks' times, each taken from their weighted mean at its shape. Terms are
// chosen one at a time, by the error that they save for the instructions that they add.
class CostShortener {
 public:
  CostShortener(const RegretMatrix& matrix, const FeatureTable& features, const RuleTree& tree,
                const Positions& shapes, std::vector<ShortCost>& costs)
      : features_(&features), costs_(&costs), is_paid_(features.step_count) {
    const std::size_t count = costs.size();
    weights_.assign(count, std::vector<double>(shapes.size()));
    totals_.resize(shapes.size());
    std::vector<std::vector<double>> errors = weights_;
    for (std::size_t at = 0; at < shapes.size(); ++at) {
      const std::vector<double> regrets = tree.likely_regrets(shapes[at]);
      const double best_us = tree.likely_best_us(shapes[at]);
      double least = HUGE_VAL;
      for (const ShortCost& cost : costs) {
        if (matrix.works(shapes[at], cost.variant)) least = std::min(least, regrets[cost.variant]);
      }
      double sum = 0;
      for (std::size_t i = 0; i < count; ++i) {
        if (!matrix.works(shapes[at], costs[i].variant)) continue;
        const double behind = regrets[costs[i].variant] - least;
        const double attention =
            shape_attention(matrix, shapes[at]) * attention_at(behind) / (1 + behind);
        least_gain_ += least_term_gain * attention * attention;
        totals_[at] += weights_[i][at] = attention * attention / (best_us * best_us);
        sum += weights_[i][at] * (errors[i][at] = behind * best_us);
      }
      if (totals_[at] == 0) totals_[at] = 1;
      for (std::size_t i = 0; i < count; ++i)
        errors[i][at] = weights_[i][at] * (errors[i][at] - sum / totals_[at]);
    }
    for (std::size_t i = 0; i < count; ++i) add_offers(i, shapes, errors[i]);
  }

  void fit() {
    std::vector<const Offer*> chosen;
    double spent = 0;
    while (Offer* best = best_offer(instruction_budget - spent)) {
      spent += price_of(*best, true);
      choose(*best);
      chosen.push_back(best);
    }
    // Back substitution.
    std::vector<double> solved(chosen.size());
    for (std::size_t i = chosen.size(); i-- > 0;) {
      const double pivot = std::sqrt(chosen[i]->novel);
      double rest = chosen[i]->along_error / pivot;
      for (std::size_t later = i + 1; later < chosen.size(); ++later)
        rest -= chosen[later]->along_chosen[i] * solved[later];
      (*costs_)[chosen[i]->pick].coefficients[chosen[i]->term] = solved[i] = rest / pivot;
    }
  }

 private:
  // How the errors of two picks at a shape count together.
  double coupling(std::size_t a, std::size_t b, std::size_t at) const {
    return weights_[a][at] * ((a == b ? 1 : 0) - weights_[b][at] / totals_[at]);
  }

  void add_offers(std::size_t pick, const Positions& shapes, const std::vector<double>& errors) {
    const ShortCost& cost = (*costs_)[pick];
    const std::size_t first = offers_.size();
    std::vector<double> own(shapes.size());
    for (std::size_t at = 0; at < own.size(); ++at) own[at] = coupling(pick, pick, at);
    for (std::size_t term = 0; term < cost.terms.size(); ++term) {
      Offer offer{pick, term, std::vector<double>(shapes.size(), 1)};
      if (term > 0) {
        const auto [parent, feature] = cost.terms[term];
        const float* factors = features_->values_of(cost.variant)[feature]->by_shape.data();
        offer.values = offers_[first + parent].values;
        const std::size_t* shape = shapes.data();
        for (double& value : offer.values) value *= factors[*shape++];
      }
      const double* values = offer.values.data();
      for (std::size_t at = 0; at < own.size(); ++at) {
        offer.length += values[at] * values[at] * own[at];
        offer.along_error += values[at] * errors[at];
      }
      offer.novel = offer.length * (1 + shortening_ridge);
      offers_.push_back(std::move(offer));
    }
  }

  // What is not yet paid for of its factors, which the compiler shares among all picks.
  double price_of(const Offer& offer, bool pays) {
    const ShortCost& cost = (*costs_)[offer.pick];
    double price = 1;
    for (std::size_t term = offer.term; term != 0; term = cost.terms[term].parent) {
      if (paid_terms_.contains({offer.pick, term})) break;
      price += instructions_per_factor;
      for (const auto& [step, instructions] :
           features_->steps[cost.variant][cost.terms[term].feature]) {
        price += is_paid_[step] ? 0 : instructions;
        if (pays) is_paid_[step] = true;
      }
      if (pays) paid_terms_.emplace(offer.pick, term);
    }
    return price;
  }

  Offer* best_offer(double budget) {
    // Added to each price, so that the budget is not all spent on small change.
    constexpr double overhead = 8;
    Offer* best = nullptr;
    double most = 0;
    for (Offer& offer : offers_) {
      // All that is new in a repeat of the chosen terms is the ridge.
      if (offer.is_chosen || offer.novel <= 3 * shortening_ridge * offer.length) continue;
      const double gain = offer.along_error * offer.along_error / offer.novel;
      if (gain <= least_gain_ || gain / overhead <= most) continue;
      const double price = price_of(offer, false);
      if (price > budget || gain / (price + overhead) <= most * 1.001) continue;
      best = &offer;
      most = gain / (price + overhead);
    }
    return best;
  }

  void choose(Offer& chosen) {
    chosen.is_chosen = true;
    const double pivot = std::sqrt(chosen.novel);
    std::vector<std::vector<double>> coupled(weights_.size(), chosen.values);
    for (std::size_t pick = 0; pick < coupled.size(); ++pick) {
      for (std::size_t at = 0; at < totals_.size(); ++at)
        coupled[pick][at] *= coupling(pick, chosen.pick, at);
    }
    for (Offer& offer : offers_) {
      if (offer.is_chosen) continue;
      const double along =
          (dot(offer.values, coupled[offer.pick]) - dot(offer.along_chosen, chosen.along_chosen)) /
          pivot;
      offer.along_chosen.push_back(along);
      offer.novel -= along * along;
      offer.along_error -= along * chosen.along_error / pivot;
    }
  }

  static double dot(const std::vector<double>& a, const std::vector<double>& b) {
    double sum = 0;
    for (const double *x = a.data(), *y = b.data(), *end = x + a.size(); x != end;)
      sum += *x++ * *y++;
    return sum;
  }

  const FeatureTable* features_;
  std::vector<ShortCost>* costs_;
  std::vector<std::vector<double>> weights_;  // By pick and shape.
  std::vector<double> totals_;                // Of the weights, by shape.
  double least_gain_ = 0;
  std::vector<Offer> offers_;
  std::vector<bool> is_paid_;                                 // By step.
  std::set<std::pair<std::size_t, std::size_t>> paid_terms_;  // With their picks.
};

}  // namespace

double ShortCost::at(const FeatureTable& features, std::size_t shape) const {
  const auto& values = features.values_of(variant);
  double sum = 0;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    double product = coefficients[i];
    for (std::size_t term = i; term != 0 && product != 0; term = terms[term].parent)
      product *= values[terms[term].feature]->by_shape[shape];
    sum += product;
  }
  return sum;
}

std::vector<ShortCost> short_costs(const RegretMatrix& matrix, const FeatureTable& features,
                                   const Regression& fitted, const RuleTree& tree,
                                   const RuleTree::Leaf& leaf) {
  std::vector<ShortCost> costs;
  for (const std::size_t pick : std::set(leaf.picks.begin(), leaf.picks.end())) {
    // The regression's terms, and each feature alone.
    ShortCost& cost =
        costs.emplace_back(ShortCost{pick, fitted.terms[features.places[pick].group]});
    for (std::size_t i = 0; i < features.formulas[pick].size(); ++i) cost.terms.push_back({0, i});
    cost.coefficients.resize(cost.terms.size());
  }
  if (costs.size() < 2) return costs;
  const Positions shapes = sample_of(leaf.shapes, most_shapes_shortened_on);
  CostShortener(matrix, features, tree, shapes, costs).fit();
  std::set<std::size_t> winners;
  for (const std::size_t shape : leaf.shapes) {
    if (winners.size() == costs.size()) break;
    if (const auto pick = cheapest_at(matrix, features, costs, shape)) winners.insert(*pick);
  }
  std::erase_if(costs, [&](const ShortCost& cost) { return !winners.contains(cost.variant); });
  return costs;
}

std::optional<std::size_t> cheapest_at(const RegretMatrix& matrix, const FeatureTable& features,
                                       const std::vector<ShortCost>& costs, std::size_t shape) {
  std::optional<std::size_t> best;
  double least = HUGE_VAL;
  for (const ShortCost& cost : costs) {
    if (matrix.state(shape, cost.variant) == RegretMatrix::State::invalid) continue;
    const double time = cost.at(features, shape);
    if (time < least) std::tie(best, least) = std::pair(cost.variant, time);
  }
  return best;
}

}  // namespace ksweep
