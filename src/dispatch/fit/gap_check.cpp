#include "dispatch/fit/gap_check.hpp"

#include <algorithm>

#include "space/neighbours.hpp"

namespace ksweep {
namespace {

// A variant that loses by less than this at two neighbouring shapes often wins between them, where
// its last wave fits better.
constexpr double far_slower = 1.25;
constexpr int most_refits = 4;
// With more shapes a refit takes seconds, and the gaps between them are small anyway.
constexpr std::size_t most_shapes_refitted = 2'000;
// Shapes that lie on no grid have a gap to check for nearly every pair, so the count is capped.
constexpr std::size_t most_places = 20'000;

// Between two neighbours along an axis, at a value that was measured in some other row.
struct Place : Step {
  std::int64_t value;
};

std::vector<Place> places_to_check(const TimingMatrix& matrix) {
  std::vector<Shape> shapes;
  std::map<std::size_t, std::set<std::int64_t>> values;  // By integer axis.
  for (std::size_t at = 0; at < matrix.shape_count(); ++at) {
    const Shape& shape = shapes.emplace_back(matrix.shape(at));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (const auto* number = std::get_if<std::int64_t>(&shape[axis].value))
        values[axis].insert(*number);
    }
  }
  std::vector<Place> places;
  for (const Step& step : steps_between(shapes)) {
    if (!values.contains(step.axis)) continue;
    const std::int64_t end = matrix.value_at(step.high, step.axis);
    for (auto value = values[step.axis].upper_bound(matrix.value_at(step.low, step.axis));
         *value < end && places.size() < most_places; ++value)
      places.push_back({step, *value});
  }
  return places;
}

Bindings shape_at(const TimingMatrix& matrix, const Place& place) {
  Bindings shape = matrix.shape(place.low);
  shape[place.axis].value = place.value;
  return shape;
}

bool is_crossed(const TimingMatrix& matrix, const RuleSet& rules, const Place& place) {
  const auto pick = select_among(rules.rules, matrix.variants(), shape_at(matrix, place));
  const auto is_far_slower_at = [&](std::size_t shape) {
    const Estimate* time = pick ? matrix.time(shape, *pick) : nullptr;
    const auto own = rules.picks[shape];
    return time != nullptr && own && time->median > far_slower * matrix.time(shape, *own)->median;
  };
  return is_far_slower_at(place.low) && is_far_slower_at(place.high);
}

ShapeResult interpolate(const TimingMatrix& matrix, const RuleLimits& limits, const Place& place) {
  const auto from = static_cast<double>(matrix.value_at(place.low, place.axis));
  const auto to = static_cast<double>(matrix.value_at(place.high, place.axis));
  const double share = to > from ? (static_cast<double>(place.value) - from) / (to - from) : 0;
  ShapeResult estimate{.shape = shape_at(matrix, place),
                       .weight = std::min(matrix.weight(place.low), matrix.weight(place.high))};
  for (const auto& [variant, low] : matrix.passed(place.low)) {
    const Estimate* high = matrix.time(place.high, variant);
    if (high == nullptr || limits.is_suspect[variant]) continue;
    const double us = low->time->median + share * (high->median - low->time->median);
    estimate.variants.push_back({.name = low->name, .time = Estimate{us, us, us}});
  }
  return estimate;
}

}  // namespace

RuleSet fit_checking_gaps(const TimingMatrix& matrix, const RuleLimits& limits) {
  RuleSet rules = fit_rules(matrix, limits);
  if (matrix.shape_count() > most_shapes_refitted) return rules;
  const std::vector<Place> places = places_to_check(matrix);
  std::optional<TimingMatrix> widened;
  std::set<std::string> estimated;
  for (int refit = 0; refit < most_refits; ++refit) {
    const std::size_t before = estimated.size();
    for (const Place& place : places) {
      if (!is_crossed(matrix, rules, place) ||
          !estimated.insert(describe(shape_at(matrix, place))).second)
        continue;
      if (!widened) widened = matrix;
      widened->add_estimate(interpolate(matrix, limits, place));
    }
    if (!widened || estimated.size() == before) break;
    rules = fit_rules(*widened, limits);
  }
  rules.picks.resize(matrix.shape_count());
  return rules;
}

}  // namespace ksweep
