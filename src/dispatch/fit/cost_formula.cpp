#include "dispatch/fit/cost_formula.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "expr/print.hpp"
#include "support/units.hpp"

namespace ksweep {
namespace {

constexpr double largest_cost = 0x1p61;
constexpr int coefficient_digits = 5;

// A cost in µs, whose coefficients are of the features as their formulas give them.
struct Polynomial {
  std::vector<ProductTerm> terms;
  std::vector<double> coefficients;
  std::vector<ShapeFeature> features;
  std::vector<double> largest_values = {1};  // Of each term.
};

Polynomial polynomial_of(const ShortCost& cost, const FeatureTable& features,
                         const NameBounds& bounds) {
  Polynomial sum{cost.terms, cost.coefficients, features.formulas[cost.variant]};
  for (ShapeFeature& feature : sum.features) feature.formula = simplify(feature.formula, bounds);
  std::vector<double> scales = {1};
  for (std::size_t i = 1; i < sum.terms.size(); ++i) {
    const auto [parent, feature] = sum.terms[i];
    const auto most = static_cast<double>(bounds_of(sum.features[feature].formula, bounds).most);
    scales.push_back(scales[parent] * features.values_of(cost.variant)[feature]->scale);
    sum.largest_values.push_back(sum.largest_values[parent] * std::max(most, 1.0));
    sum.coefficients[i] /= scales[i];
  }
  return sum;
}

// The least power of ten at which rounding the coefficients costs nothing, short of overflow.
double units_per_us(const std::vector<Polynomial>& sums, double typical_us) {
  double largest_us = 0;
  double largest_term = 1;
  for (const Polynomial& sum : sums) {
    double total = 0;
    for (std::size_t i = 0; i < sum.coefficients.size(); ++i) {
      total += std::abs(sum.coefficients[i]) * sum.largest_values[i];
      if (sum.coefficients[i] != 0) largest_term = std::max(largest_term, sum.largest_values[i]);
    }
    largest_us = std::max(largest_us, total);
  }
  double units = 1;
  while (units * typical_us < 1e3 * largest_term && units < 1e18) units *= 10;
  while (units * largest_us > largest_cost) units /= 10;
  return units;
}

class CostWriter {
 public:
  CostWriter(const std::vector<ShapeFeature>& features, const Bindings& axes,
             const NameBounds& bounds)
      : features_(&features), bounds_(&bounds) {
    for (const Binding& axis : axes) taken_.insert(axis.name);
    for (const auto& [name, formula] : features) {
      if (!name.empty() && formula->terms > 3) names_.try_emplace(to_text(formula), name);
    }
  }

  Cost write(const Polynomial& sum, double units) {
    std::vector<std::int64_t> coefficients;
    for (const double coefficient : sum.coefficients)
      coefficients.push_back(std::llround(rounded(coefficient * units, coefficient_digits)));
    const Expr time = nested_sum(sum.terms, coefficients, 0);
    cost_.time = named(time ? time : make_literal(std::int64_t{0}));
    cost_.unit_us = rounded(1 / units);
    return cost_;
  }

 private:
  // A term's own coefficient, and each factor that follows it with the sum that this multiplies. A
  // feature that is constant within the rule goes into the coefficients.
  void collect(const std::vector<ProductTerm>& terms, const std::vector<std::int64_t>& coefficients,
               std::size_t term, std::int64_t factor, std::int64_t& constant,
               std::vector<std::pair<Expr, Expr>>& products) const {
    constant += factor * coefficients[term];
    for (std::size_t child = term + 1; child < terms.size(); ++child) {
      if (terms[child].parent != term) continue;
      const Expr& feature = (*features_)[terms[child].feature].formula;
      if (feature->op == Op::literal) {
        collect(terms, coefficients, child, factor * as_integer(feature->value), constant,
                products);
      } else if (const Expr rest = nested_sum(terms, coefficients, child, factor)) {
        products.emplace_back(feature, rest);
      }
    }
  }

  // Horner's form, with one multiplication for each term. Null for a sum of nothing.
  Expr nested_sum(const std::vector<ProductTerm>& terms,
                  const std::vector<std::int64_t>& coefficients, std::size_t term,
                  std::int64_t factor = 1) const {
    std::int64_t constant = 0;
    std::vector<std::pair<Expr, Expr>> products;
    collect(terms, coefficients, term, factor, constant, products);
    Expr sum = constant != 0 ? make_literal(constant) : nullptr;
    for (auto [feature, rest] : products) {
      const bool subtracts = sum && rest->op == Op::literal && as_integer(rest->value) < 0;
      if (subtracts) rest = make_literal(-as_integer(rest->value));
      const Expr product = rest->op == Op::literal ? make_operation(Op::multiply, {rest, feature})
                                                   : make_operation(Op::multiply, {feature, rest});
      sum = sum ? make_operation(subtracts ? Op::subtract : Op::add, {sum, product}) : product;
    }
    return sum;
  }

  // Moves each part that has a name into the cost's features, as well as the axes' bounds.
  Expr named(const Expr& formula) {
    const std::string text = to_text(formula);
    if (const auto known = written_.find(text); known != written_.end()) return known->second;
    if (formula->op == Op::name && bounds_->contains(formula->name)) {
      const Bounds& bounds = bounds_->at(formula->name);
      const Expr raised = make_operation(Op::max, {formula, make_literal(bounds.least)});
      cost_.features.insert(
          cost_.features.begin() + bounded_axes_++,
          {formula->name, make_operation(Op::min, {raised, make_literal(bounds.most)})});
      return written_[text] = formula;
    }
    if (formula->operands.empty()) return formula;
    std::vector<Expr> operands;
    for (const Expr& operand : formula->operands) operands.push_back(named(operand));
    Expr rest = make_operation(formula->op, std::move(operands));
    if (!names_.contains(text)) return rest;
    std::string name = names_[text];
    for (int i = 2; !taken_.insert(name).second; ++i) name = fmt::format("{}_{}", names_[text], i);
    cost_.features.emplace_back(name, rest);
    return written_[text] = make_name(name);
  }

  const std::vector<ShapeFeature>* features_;
  const NameBounds* bounds_;
  std::set<std::string> taken_;
  std::map<std::string, std::string> names_;  // By a formula's text, as is the next.
  std::map<std::string, Expr> written_;
  std::ptrdiff_t bounded_axes_ = 0;
  Cost cost_;
};

}  // namespace

std::vector<Cost> cost_formulas(const FeatureTable& features, const std::vector<ShortCost>& costs,
                                const AxisTests& when, const Bindings& axes, double typical_us) {
  NameBounds bounds = features.bounds;
  for (const auto& [axis, test] : when) {
    const auto own = bounds.find(axes[axis].name);
    if (own == bounds.end()) continue;
    const auto [least, most, may_fail] = own->second;
    own->second = {std::clamp(test.least.value_or(least), least, most),
                   std::clamp(test.most.value_or(most), least, most)};
  }
  std::vector<Polynomial> sums;
  for (const ShortCost& cost : costs) sums.push_back(polynomial_of(cost, features, bounds));
  const double units = units_per_us(sums, typical_us);
  std::vector<Cost> formulas;
  for (const Polynomial& sum : sums)
    formulas.push_back(CostWriter(sum.features, axes, bounds).write(sum, units));
  return formulas;
}

}  // namespace ksweep
