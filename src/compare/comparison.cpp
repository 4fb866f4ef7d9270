#include "compare/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "stats/mean.hpp"

namespace ksweep {

Change change_of(const Ratio& ratio, double margin) {
  if (ratio.high < 1 - margin) return Change::faster;
  if (ratio.low > 1 + margin) return Change::slower;
  return ratio.low >= 1 - margin && ratio.high <= 1 + margin ? Change::same : Change::unsure;
}

void ComparedShape::set_ratio(const Ratio& found, double margin) {
  ratio = found;
  a.time_us = found.a_us;
  b.time_us = found.b_us;
  verdict = change_of(found, margin);
}

std::optional<double> ComparedShape::least_change(double margin) const {
  return ratio ? std::optional((1 + margin) * ratio->value() / ratio->low - 1) : std::nullopt;
}

bool Gate::fails(const ComparedShape& shape) const {
  if (const auto& ratio = shape.ratio)
    return ratio->low > 1 + fail_above || (unsure_above && ratio->value() > 1 + *unsure_above);
  return shape.verdict == Change::broken || (shape.verdict == Change::only_a && !allow_missing);
}

bool Gate::cannot_tell(const ComparedShape& shape) const {
  constexpr double far_past = 1.25;
  const double limit = 1 + fail_above;
  const auto& ratio = shape.ratio;
  return ratio && ratio->low <= limit && (ratio->value() > limit || ratio->high > far_past * limit);
}

std::optional<double> Comparison::geometric_mean() const {
  Mean logs;
  for (const ComparedShape& shape : shapes) {
    if (shape.ratio) logs.add(std::log(shape.ratio->value()), shape.weight.value_or(1));
  }
  return logs.count() > 0 ? std::optional(std::exp(logs.value())) : std::nullopt;
}

std::size_t Comparison::gate_failures() const {
  return std::count_if(shapes.begin(), shapes.end(),
                       [&](const ComparedShape& one) { return gate && gate->fails(one); });
}

const ComparedShape* Comparison::least_certain() const {
  const auto widest = std::max_element(shapes.begin(), shapes.end(), [](auto& x, auto& y) {
    return x.least_change(0) < y.least_change(0);
  });
  return widest != shapes.end() && widest->ratio ? &*widest : nullptr;
}

void Comparison::warn(const std::string& warning) {
  if (std::find(warnings.begin(), warnings.end(), warning) == warnings.end())
    warnings.push_back(warning);
}

void Comparison::add_warnings_of(const Results& results) {
  for (const ShapeResult& shape : results.shapes) {
    for (const std::string& warning : shape.warnings) warn(warning);
    if (shape.skipped)
      warn(fmt::format("{} was skipped: {}", describe(shape.shape), *shape.skipped));
  }
}

void Comparison::note_difference(std::string_view what, const std::string& in_a,
                                 const std::string& in_b) {
  if (in_a == in_b) return;
  const std::string difference =
      fmt::format("the {} differs: {} in A, {} in B", what, in_a.empty() ? "unknown" : in_a,
                  in_b.empty() ? "unknown" : in_b);
  if (!contains(differences, difference)) differences.push_back(difference);
  warn(difference);
}

void Comparison::set_gate(double fail_above, bool allow_missing) {
  gate = {fail_above, allow_missing, (1 + fail_above) * (1 + benefit_of_doubt) - 1};
  Strings undecided;
  for (const ComparedShape& shape : shapes) {
    if (!gate->cannot_tell(shape)) continue;
    undecided.push_back(fmt::format(
        "{} (B/A {:.3f})", trim(shape.kernel + " " + describe(shape.shape)), shape.ratio->value()));
  }
  if (undecided.empty()) return;
  warn(fmt::format(
      "the gate CANNOT TELL whether B is slower by more than {:g}% at {}: {}; measure with more "
      "repetitions, or on a quieter machine",
      100 * fail_above, count_of(undecided.size(), "shape"), some_of(undecided, 3)));
}

}  // namespace ksweep
