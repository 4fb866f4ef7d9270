#include "dispatch/fit/thresholds.hpp"

#include <algorithm>
#include <cmath>

#include "dispatch/fit/picker.hpp"
#include "model/regret.hpp"

namespace ksweep {
namespace {

// The regret of a shape at which no pick is valid: larger than any real one.
constexpr double unserved = 1e30;

bool cuts_text(const TimingMatrix& matrix, const Box& box) {
  return std::holds_alternative<std::string>(matrix.shape(0)[box.axis].value);
}

double cost_of(const TimingMatrix& matrix, const AcceptablePicks& acceptable, const Box& rule,
               std::size_t shape) {
  const auto pick = pick_at(matrix, rule.picks, shape);
  if (!pick) return acceptable.good(shape).empty() ? 0 : unserved;
  if (!acceptable.is_good(shape, *pick)) return unserved;
  const double regret =
      regret_of(matrix.time(shape, *pick)->median, matrix.best(shape)->result->time->median);
  return std::floor(regret / negligible_share);
}

void settle(const TimingMatrix& matrix, const AcceptablePicks& acceptable, std::size_t axis,
            Box& low, Box& high) {
  Positions both = low.shapes;
  both.insert(both.end(), high.shapes.begin(), high.shapes.end());
  const auto value = [&](std::size_t shape) { return matrix.value_at(shape, axis); };
  std::stable_sort(both.begin(), both.end(),
                   [&](std::size_t a, std::size_t b) { return value(a) < value(b); });
  std::vector<double> from(both.size() + 1);
  for (std::size_t i = both.size(); i-- > 0;)
    from[i] = from[i + 1] + cost_of(matrix, acceptable, high, both[i]);
  double before = 0;
  double least = unserved;
  std::vector<std::ptrdiff_t> best_boundaries;
  for (std::size_t i = 1; i < both.size(); ++i) {
    before += cost_of(matrix, acceptable, low, both[i - 1]);
    if (value(both[i - 1]) == value(both[i]) || before + from[i] > least) continue;
    if (before + from[i] < least) best_boundaries.clear();
    least = before + from[i];
    best_boundaries.push_back(static_cast<std::ptrdiff_t>(i));
  }
  const auto boundary = both.begin() + best_boundaries.at(best_boundaries.size() / 2);
  low.shapes.assign(both.begin(), boundary);
  high.shapes.assign(boundary, both.end());
}

const Box& rule_for(const Box& box, const Bindings& shape) {
  if (box.is_rule()) return box;
  const Value& value = shape[box.axis].value;
  const auto cut = std::lower_bound(box.cuts.begin(), box.cuts.end(), value);
  const bool is_other_string =
      std::holds_alternative<std::string>(value) && cut != box.cuts.end() && *cut != value;
  return rule_for(is_other_string ? box.parts.back() : box.parts[cut - box.cuts.begin()], shape);
}

// One side of a boundary: its last measured value, and how the other side's picks do there.
struct Edge {
  std::int64_t value = 0;
  bool other_fails = false;
  std::optional<double> lead_us{};  // Over the other side's picks.
  double time_us = 0;
};

Positions shapes_at_edge(const TimingMatrix& matrix, std::size_t axis, const Box& side,
                         bool is_low) {
  const auto value = [&](std::size_t shape) { return matrix.value_at(shape, axis); };
  std::int64_t edge = value(side.shapes[0]);
  for (const std::size_t shape : side.shapes)
    edge = is_low ? std::max(edge, value(shape)) : std::min(edge, value(shape));
  Positions shapes = side.shapes;
  std::erase_if(shapes, [&](std::size_t shape) { return value(shape) != edge; });
  return shapes;
}

Edge edge_of(const TimingMatrix& matrix, std::size_t axis, const Box& own, const Box& other,
             bool is_low) {
  const Positions shapes = shapes_at_edge(matrix, axis, own, is_low);
  const auto row_of = [&](std::size_t shape) {
    Bindings row = matrix.shape(shape);
    row[axis].value = std::int64_t{0};
    return describe(row);
  };
  // Only shapes with a counterpart across the boundary count. A slow shape without one would drag
  // the threshold to the far side.
  std::set<std::string> facing;
  for (const std::size_t shape : shapes_at_edge(matrix, axis, other, !is_low))
    facing.insert(row_of(shape));
  const auto faces_one = [&](std::size_t shape) { return facing.contains(row_of(shape)); };
  const bool has_rows = std::any_of(shapes.begin(), shapes.end(), faces_one);

  Edge edge{matrix.value_at(shapes[0], axis)};
  double lead = 0;
  double count = 0;
  for (const std::size_t shape : shapes) {
    const auto ours = pick_at(matrix, rule_for(own, matrix.shape(shape)).picks, shape);
    const auto theirs = pick_at(matrix, rule_for(other, matrix.shape(shape)).picks, shape);
    if (!theirs) continue;
    edge.other_fails |= matrix.has_failed(shape, *theirs);
    const Estimate* their_time = matrix.time(shape, *theirs);
    if (!ours || their_time == nullptr || (has_rows && !faces_one(shape))) continue;
    edge.time_us = matrix.time(shape, *ours)->median;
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
    // Rounded to sixteenths of the gap, so that noise seldom moves the threshold.
    place = from + gap * std::round(16 * *low.lead_us / (*low.lead_us + *high.lead_us)) / 16;
  }
  return static_cast<std::int64_t>(
      std::clamp<long double>(std::floor(place), from, high.value - 1));
}

}  // namespace

void assign_boundary_shapes(const TimingMatrix& matrix, const AcceptablePicks& acceptable,
                            Box& box) {
  for (std::size_t i = 0; i < box.parts.size(); ++i) {
    assign_boundary_shapes(matrix, acceptable, box.parts[i]);
    if (i > 0 && box.parts[i - 1].is_rule() && box.parts[i].is_rule() && !cuts_text(matrix, box)) {
      settle(matrix, acceptable, box.axis, box.parts[i - 1], box.parts[i]);
    }
  }
}

void place_thresholds(const TimingMatrix& matrix, const Thresholds& preferred, Box& box) {
  if (box.is_rule()) return;
  for (Box& part : box.parts) place_thresholds(matrix, preferred, part);
  if (cuts_text(matrix, box)) {
    for (std::size_t i = 0; i + 1 < box.parts.size(); ++i)
      box.cuts.push_back(matrix.shape(box.parts[i].shapes[0])[box.axis].value);
    return;
  }
  for (std::size_t i = 1; i < box.parts.size(); ++i) {
    const Edge low = edge_of(matrix, box.axis, box.parts[i - 1], box.parts[i], true);
    const Edge high = edge_of(matrix, box.axis, box.parts[i], box.parts[i - 1], false);
    std::int64_t threshold = threshold_between(low, high);
    if (preferred.contains(box.axis) && !low.other_fails && !high.other_fails) {
      const std::set<std::int64_t>& earlier = preferred.at(box.axis);
      const auto kept = earlier.lower_bound(low.value);
      if (kept != earlier.end() && *kept < high.value) threshold = *kept;
    }
    box.cuts.emplace_back(threshold);
  }
}

}  // namespace ksweep
