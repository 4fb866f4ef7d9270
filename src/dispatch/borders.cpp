#include "dispatch/borders.hpp"

#include <algorithm>
#include <cmath>

#include "dispatch/picker.hpp"
#include "results/regret.hpp"

namespace ksweep {
namespace {

// No input reaches a regret like this.
constexpr double unserved = 1e30;

bool cuts_text(const Evidence& evidence, const Region& region) {
  return std::holds_alternative<std::string>(evidence.shape(0)[region.axis].value);
}

double cost_of(const Evidence& evidence, const Demands& demands, const Region& rule,
               std::size_t shape) {
  const auto pick = pick_at(evidence, rule.picks, shape);
  if (!pick) return demands.good(shape).empty() ? 0 : unserved;
  if (!demands.is_good(shape, *pick)) return unserved;
  const double regret =
      regret_of(evidence.time(shape, *pick)->median, evidence.best(shape)->result->time->median);
  return std::floor(regret / negligible_share);
}

void settle(const Evidence& evidence, const Demands& demands, std::size_t axis, Region& low,
            Region& high) {
  Positions both = low.shapes;
  both.insert(both.end(), high.shapes.begin(), high.shapes.end());
  const auto value = [&](std::size_t shape) { return evidence.value_at(shape, axis); };
  std::stable_sort(both.begin(), both.end(),
                   [&](std::size_t a, std::size_t b) { return value(a) < value(b); });
  std::vector<double> from(both.size() + 1);
  for (std::size_t i = both.size(); i-- > 0;)
    from[i] = from[i + 1] + cost_of(evidence, demands, high, both[i]);
  double before = 0;
  double least = unserved;
  std::vector<std::ptrdiff_t> best_borders;
  for (std::size_t i = 1; i < both.size(); ++i) {
    before += cost_of(evidence, demands, low, both[i - 1]);
    if (value(both[i - 1]) == value(both[i]) || before + from[i] > least) continue;
    if (before + from[i] < least) best_borders.clear();
    least = before + from[i];
    best_borders.push_back(static_cast<std::ptrdiff_t>(i));
  }
  const auto border = both.begin() + best_borders.at(best_borders.size() / 2);
  low.shapes.assign(both.begin(), border);
  high.shapes.assign(border, both.end());
}

const Region& rule_for(const Region& region, const Bindings& shape) {
  if (region.is_rule()) return region;
  const Value& value = shape[region.axis].value;
  const auto part =
      std::holds_alternative<std::string>(value)
          ? static_cast<std::ptrdiff_t>(value != region.cuts[0])
          : std::lower_bound(region.cuts.begin(), region.cuts.end(), value) - region.cuts.begin();
  return rule_for(region.parts[part], shape);
}

// One side of a border: its last measured value, and how the other side's picks do there.
struct Edge {
  std::int64_t value = 0;
  bool other_fails = false;
  std::optional<double> lead_us{};  // Over the other side's picks.
  double time_us = 0;
};

Positions shapes_at_edge(const Evidence& evidence, std::size_t axis, const Region& side,
                         bool is_low) {
  const auto value = [&](std::size_t shape) { return evidence.value_at(shape, axis); };
  std::int64_t edge = value(side.shapes[0]);
  for (const std::size_t shape : side.shapes)
    edge = is_low ? std::max(edge, value(shape)) : std::min(edge, value(shape));
  Positions shapes = side.shapes;
  std::erase_if(shapes, [&](std::size_t shape) { return value(shape) != edge; });
  return shapes;
}

Edge edge_of(const Evidence& evidence, std::size_t axis, const Region& own, const Region& other,
             bool is_low) {
  const Positions shapes = shapes_at_edge(evidence, axis, own, is_low);
  const auto row_of = [&](std::size_t shape) {
    Bindings row = evidence.shape(shape);
    row[axis].value = std::int64_t{0};
    return describe(row);
  };
  // Times cross along a row. A heavy shape that faces none would drag the threshold to the far
  // side.
  std::set<std::string> facing;
  for (const std::size_t shape : shapes_at_edge(evidence, axis, other, !is_low))
    facing.insert(row_of(shape));
  const auto faces_one = [&](std::size_t shape) { return facing.contains(row_of(shape)); };
  const bool has_rows = std::any_of(shapes.begin(), shapes.end(), faces_one);

  Edge edge{evidence.value_at(shapes[0], axis)};
  double lead = 0;
  double count = 0;
  for (const std::size_t shape : shapes) {
    const auto ours = pick_at(evidence, rule_for(own, evidence.shape(shape)).picks, shape);
    const auto theirs = pick_at(evidence, rule_for(other, evidence.shape(shape)).picks, shape);
    if (!theirs) continue;
    const Positions& failed = evidence.failed(shape);
    edge.other_fails |= std::find(failed.begin(), failed.end(), *theirs) != failed.end();
    const Estimate* their_time = evidence.time(shape, *theirs);
    if (!ours || their_time == nullptr || (has_rows && !faces_one(shape))) continue;
    edge.time_us = evidence.time(shape, *ours)->median;
    lead += their_time->median - edge.time_us;
    edge.lead_us = std::max(0.0, lead / ++count);
  }
  return edge;
}

std::int64_t threshold_between(const Edge& low, const Edge& high) {
  if (low.other_fails != high.other_fails) return high.other_fails ? low.value : high.value - 1;
  const long double from = low.value;
  const long double gap = high.value - from;
  long double place = from > 0 ? std::sqrt(from * high.value) : from + gap / 2;
  if (low.lead_us && high.lead_us &&
      *low.lead_us / low.time_us + *high.lead_us / high.time_us > 4 * negligible_share) {
    // In sixteenths of the gap, so that noise seldom moves it.
    place = from + gap * std::round(16 * *low.lead_us / (*low.lead_us + *high.lead_us)) / 16;
  }
  return static_cast<std::int64_t>(
      std::clamp<long double>(std::floor(place), from, high.value - 1));
}

}  // namespace

void settle_borders(const Evidence& evidence, const Demands& demands, Region& region) {
  for (std::size_t i = 0; i < region.parts.size(); ++i) {
    settle_borders(evidence, demands, region.parts[i]);
    if (i > 0 && region.parts[i - 1].is_rule() && region.parts[i].is_rule() &&
        !cuts_text(evidence, region)) {
      settle(evidence, demands, region.axis, region.parts[i - 1], region.parts[i]);
    }
  }
}

void place_cuts(const Evidence& evidence, const Thresholds& preferred, Region& region) {
  if (region.is_rule()) return;
  for (Region& part : region.parts) place_cuts(evidence, preferred, part);
  if (cuts_text(evidence, region)) {
    region.cuts = {evidence.shape(region.parts[0].shapes[0])[region.axis].value};
    return;
  }
  for (std::size_t i = 1; i < region.parts.size(); ++i) {
    const Edge low = edge_of(evidence, region.axis, region.parts[i - 1], region.parts[i], true);
    const Edge high = edge_of(evidence, region.axis, region.parts[i], region.parts[i - 1], false);
    std::int64_t threshold = threshold_between(low, high);
    if (preferred.contains(region.axis) && !low.other_fails && !high.other_fails) {
      const std::set<std::int64_t>& earlier = preferred.at(region.axis);
      const auto kept = earlier.lower_bound(low.value);
      if (kept != earlier.end() && *kept < high.value) threshold = *kept;
    }
    region.cuts.emplace_back(threshold);
  }
}

}  // namespace ksweep
