#include "dispatch/crossings.hpp"

#include <algorithm>

namespace ksweep {
namespace {

// Below this, a variant that loses at both neighbours often wins between them, by its last wave.
constexpr double far_slower = 1.25;
constexpr int most_refits = 4;
// Refitting more takes seconds, and their neighbours lie close.
constexpr std::size_t most_shapes = 2'000;
// Scattered shapes have a place to check for nearly each pair of them.
constexpr std::size_t most_places = 20'000;

// Between two neighbours along an axis, at a value that was measured in some other row.
struct Place {
  std::size_t low;
  std::size_t high;
  std::size_t axis;
  std::int64_t value;
};

std::int64_t number_at(const Evidence& evidence, std::size_t shape, std::size_t axis) {
  return std::get<std::int64_t>(evidence.shape(shape)[axis].value);
}

void add_places_along(const Evidence& evidence, std::size_t axis, std::vector<Place>& places) {
  std::set<std::int64_t> values;
  std::map<std::string, std::map<std::int64_t, std::size_t>> rows;
  for (std::size_t shape = 0; shape < evidence.shape_count(); ++shape) {
    Bindings row = evidence.shape(shape);
    row[axis].value = std::int64_t{0};
    rows[describe(row)][*values.insert(number_at(evidence, shape, axis)).first] = shape;
  }
  for (const auto& [name, row] : rows) {
    for (auto low = row.begin(), high = std::next(low); high != row.end(); low = high++) {
      for (auto value = values.upper_bound(low->first);
           *value < high->first && places.size() < most_places; ++value)
        places.push_back({low->second, high->second, axis, *value});
    }
  }
}

Bindings shape_at(const Evidence& evidence, const Place& place) {
  Bindings shape = evidence.shape(place.low);
  shape[place.axis].value = place.value;
  return shape;
}

bool is_crossed(const Evidence& evidence, const RuleSet& rules, const Place& place) {
  const auto pick = select_among(rules.rules, evidence.variants(), shape_at(evidence, place));
  const auto is_far_slower_at = [&](std::size_t shape) {
    const Estimate* time = pick ? evidence.time(shape, *pick) : nullptr;
    const auto own = rules.picks[shape];
    return time != nullptr && own && time->median > far_slower * evidence.time(shape, *own)->median;
  };
  return is_far_slower_at(place.low) && is_far_slower_at(place.high);
}

ShapeResult interpolate(const Evidence& evidence, const RuleLimits& limits, const Place& place) {
  const auto from = static_cast<double>(number_at(evidence, place.low, place.axis));
  const auto to = static_cast<double>(number_at(evidence, place.high, place.axis));
  const double share = to > from ? (static_cast<double>(place.value) - from) / (to - from) : 0;
  ShapeResult estimate{.shape = shape_at(evidence, place),
                       .weight = std::min(evidence.weight(place.low), evidence.weight(place.high))};
  for (const auto& [variant, low] : evidence.passed(place.low)) {
    const Estimate* high = evidence.time(place.high, variant);
    if (high == nullptr || limits.is_suspect[variant]) continue;
    const double us = low->time->median + share * (high->median - low->time->median);
    estimate.variants.push_back({.name = low->name, .time = Estimate{us, us, us}});
  }
  return estimate;
}

}  // namespace

RuleSet fit_without_crossings(const Evidence& evidence, const RuleLimits& limits) {
  RuleSet rules = fit_rules(evidence, limits);
  if (evidence.shape_count() > most_shapes) return rules;
  std::vector<Place> places;
  for (std::size_t axis = 0; axis < evidence.shape(0).size(); ++axis) {
    if (std::holds_alternative<std::int64_t>(evidence.shape(0)[axis].value))
      add_places_along(evidence, axis, places);
  }
  std::optional<Evidence> widened;
  std::set<std::string> estimated;
  for (int refit = 0; refit < most_refits; ++refit) {
    const std::size_t before = estimated.size();
    for (const Place& place : places) {
      if (!is_crossed(evidence, rules, place) ||
          !estimated.insert(describe(shape_at(evidence, place))).second)
        continue;
      if (!widened) widened = evidence;
      widened->add_estimate(interpolate(evidence, limits, place));
    }
    if (!widened || estimated.size() == before) break;
    rules = fit_rules(*widened, limits);
  }
  rules.picks.resize(evidence.shape_count());
  return rules;
}

}  // namespace ksweep
