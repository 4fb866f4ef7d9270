#include "compare/comparison.hpp"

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

bool Gate::fails(const ComparedShape& shape) const {
  return shape.verdict == Change::broken || (shape.verdict == Change::only_a && !allow_missing) ||
         (shape.ratio && shape.ratio->low > 1 + fail_above);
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

void Comparison::warn(const std::string& warning) {
  if (std::find(warnings.begin(), warnings.end(), warning) == warnings.end())
    warnings.push_back(warning);
}

}  // namespace ksweep
