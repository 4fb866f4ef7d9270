#include "dispatch/fit/rule_tree.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "dispatch/fit/picker.hpp"
#include "support/signals.hpp"

namespace ksweep {
namespace {

using CellState = RegretMatrix::State;

// `select` works out the cost of each of a rule's picks, so they must be few.
constexpr std::size_t most_leaf_picks = 5;
// What a further pick must save of its own box's mean regret, and a cut of the whole mean.
constexpr double least_pick_gain = 3e-4;
constexpr double least_cut_gain = 1e-4;
// How far the error of a prediction is trusted to be more than noise.
constexpr double measured_share = 0.5;
constexpr std::size_t even_cuts = 7;
constexpr std::size_t most_shapes_to_choose_a_cut = 800;

constexpr double largest_loss = 10;
constexpr double unserved_loss = 100;
constexpr double failure_loss = 1e9;

// The one axis on which `high` carries on where `low` ends, if they are alike on all others.
std::optional<std::size_t> seam_between(const AxisTests& low, AxisTests high) {
  for (const auto& [axis, test] : low) {
    const auto other = high.find(axis);
    if (other == high.end() || !test.most || !other->second.least ||
        *other->second.least <= *test.most || *other->second.least - 1 != *test.most)
      continue;
    other->second = test;
    return low == high ? std::optional(axis) : std::nullopt;
  }
  return std::nullopt;
}

bool merge_two_neighbours(std::vector<Rule>& rules) {
  for (Rule& low : rules) {
    for (auto high = rules.begin(); high != rules.end(); ++high) {
      if (low.picks != high->picks || low.costs != high->costs) continue;
      const auto axis = seam_between(low.when, high->when);
      if (!axis) continue;
      low.when[*axis].most = high->when[*axis].most;
      if (low.when[*axis] == AxisTest()) low.when.erase(*axis);
      rules.erase(high);
      return true;
    }
  }
  return false;
}

}  // namespace

double loss_of(const RegretMatrix& matrix, std::size_t shape, std::size_t variant, double regret) {
  const bool is_baseline = matrix.timings().baseline(shape) == matrix.variants()[variant];
  return std::min(regret, largest_loss) - (is_baseline ? negligible_share : 0);
}

RuleTree::RuleTree(const RegretMatrix& matrix, std::vector<double> predicted, Leaf root)
    : matrix_(&matrix),
      predicted_(std::move(predicted)),
      cells_(matrix.cell_count(), {HUGE_VAL, 0}) {
  for (const std::size_t shape : root.shapes) {
    const std::vector<double> regrets = likely_regrets(shape);
    for (std::size_t i = 0; i < regrets.size(); ++i) {
      const bool is_barred = matrix.state(shape, i) == CellState::failed ||
                             (!predicted_.empty() && std::isinf(predicted_[matrix.at(shape, i)]));
      Cell& cell = cells_[matrix.at(shape, i)];
      if (matrix.state(shape, i) == CellState::invalid) continue;
      cell = is_barred ? Cell{-HUGE_VAL, failure_loss}
                       : Cell{predicted_.empty() ? 0 : predicted_[matrix.at(shape, i)],
                              matrix.weight(shape) * loss_of(matrix, shape, i, regrets[i])};
    }
  }
  const std::size_t twins = predicted_.empty() ? 0 : matrix.twins().size();
  least_gain_ = least_cut_gain * static_cast<double>(matrix.shapes().size() + twins);
  choose_picks(root);
  splits_.push_back(best_split(root));
  leaves_.push_back(std::move(root));
}

double RuleTree::likely_best_us(std::size_t shape) const {
  return std::max(least_predicted(shape), matrix_->best_us(shape) / 2);
}

double RuleTree::least_predicted(std::size_t shape) const {
  double least = HUGE_VAL;
  for (std::size_t i = 0; i < matrix_->variants().size(); ++i) {
    if (matrix_->state(shape, i) == CellState::timed)
      least = std::min(least, predicted_[matrix_->at(shape, i)]);
  }
  return least;
}

std::vector<double> RuleTree::likely_regrets(std::size_t shape) const {
  const std::size_t count = matrix_->variants().size();
  std::vector<double> regrets;
  for (std::size_t i = 0; i < count; ++i) regrets.push_back(matrix_->regret(shape, i));
  if (predicted_.empty()) return regrets;
  const auto predicted_regrets = [&](std::size_t at) {
    const double least = least_predicted(at);
    const double best_us = likely_best_us(at);
    std::vector<double> own(count);
    for (std::size_t i = 0; i < count; ++i)
      own[i] = (predicted_[matrix_->at(at, i)] - least) / best_us;
    return own;
  };
  const std::size_t source = matrix_->source(shape);
  const std::vector<double> here = predicted_regrets(shape);
  const std::vector<double> there = predicted_regrets(source);
  for (std::size_t i = 0; i < count; ++i) {
    if (matrix_->state(shape, i) != CellState::timed) {
      regrets[i] = std::max(regrets[i], here[i]);
      continue;
    }
    // An error at a source where the variant was far behind says little about where it leads.
    const double error = (regrets[i] - there[i]) / (1 + std::max(0.0, there[i] - here[i]) * 10);
    regrets[i] =
        here[i] + (matrix_->state(source, i) == CellState::timed ? measured_share * error : 0);
  }
  return regrets;
}

bool RuleTree::grow() {
  throw_if_interrupted();
  const auto best =
      std::max_element(splits_.begin(), splits_.end(),
                       [](const Split& a, const Split& b) { return a.gain < b.gain; });
  if (best->gain <= least_gain_) return false;
  const auto at = best - splits_.begin();
  auto [low, high] = std::move(best->sides);
  *best = best_split(low);
  splits_.insert(best + 1, best_split(high));
  leaves_[at] = std::move(low);
  leaves_.insert(leaves_.begin() + at + 1, std::move(high));
  return true;
}

std::optional<std::size_t> RuleTree::pick_at(const Positions& picks, std::size_t shape) const {
  std::optional<std::size_t> best;
  for (const std::size_t pick : picks) {
    if (matrix_->state(shape, pick) == CellState::invalid) continue;
    if (predicted_.empty()) return pick;
    if (!best || predicted_[matrix_->at(shape, pick)] < predicted_[matrix_->at(shape, *best)])
      best = pick;
  }
  return best;
}

double RuleTree::loss_under(const Positions& picks, std::size_t shape) const {
  const auto pick = pick_at(picks, shape);
  return pick ? cells_[matrix_->at(shape, *pick)].loss
              : unserved_loss * (1 + matrix_->weight(shape));
}

// Each new pick goes first. One that failed at any of the shapes is never worth it.
void RuleTree::choose_picks(Leaf& leaf) const {
  const std::size_t count = matrix_->variants().size();
  struct Standing {
    std::size_t pick;
    double bid_to_beat;
    double loss;
  };
  std::vector<Standing> standings;
  double price = 0;
  for (const std::size_t shape : leaf.shapes) {
    standings.push_back({count, HUGE_VAL, loss_under({}, shape)});
    price += least_pick_gain * matrix_->weight(shape);
  }
  Positions& picks = leaf.picks;
  picks.clear();
  std::vector<double> gains;
  for (std::size_t round = 0; round < 2 * most_leaf_picks && picks.size() < most_leaf_picks;
       ++round) {
    gains.assign(count, 0);
    double* sums = gains.data();
    for (std::size_t at = 0; at < standings.size(); ++at) {
      const auto [pick, bid_to_beat, loss] = standings[at];
      const Cell* row = &cells_[matrix_->at(leaf.shapes[at], 0)];
      for (std::size_t i = 0; i < count; ++i)
        sums[i] += (loss - row[i].loss) * static_cast<int>(row[i].bid < bid_to_beat);
    }
    const std::size_t best = std::max_element(gains.begin(), gains.end()) - gains.begin();
    if (gains[best] <= price) break;
    std::erase(picks, best);
    picks.insert(picks.begin(), best);
    Positions wins(count + 1);
    for (std::size_t at = 0; at < standings.size(); ++at) {
      const auto [bid, loss] = cells_[matrix_->at(leaf.shapes[at], best)];
      if (bid < standings[at].bid_to_beat)
        standings[at] = {best, predicted_.empty() ? HUGE_VAL : bid, loss};
      ++wins[standings[at].pick];
    }
    std::erase_if(picks, [&](std::size_t pick) { return wins[pick] == 0; });
  }
  leaf.loss = price * static_cast<double>(picks.size());
  for (const Standing& standing : standings) leaf.loss += standing.loss;
}

// The cut at which one more pick on each side would save the most, and some evenly spaced ones.
std::vector<RuleTree::Cut> RuleTree::promising_cuts(const Leaf& leaf, std::size_t axis) const {
  const std::size_t count = matrix_->variants().size();
  Positions order = leaf.shapes;
  const auto coordinate = [&](std::size_t shape) { return matrix_->coordinate(shape, axis); };
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return coordinate(a) < coordinate(b); });
  if (coordinate(order.front()) == coordinate(order.back())) return {};
  const auto add_gains = [&](std::size_t shape, std::vector<double>& gains) {
    const double now = loss_under(leaf.picks, shape);
    for (std::size_t i = 0; i < count; ++i) {
      if (matrix_->state(shape, i) != CellState::invalid)
        gains[i] += now - cells_[matrix_->at(shape, i)].loss;
    }
  };
  std::vector<double> total(count);
  for (const std::size_t shape : order) add_gains(shape, total);
  const bool is_text = matrix_->is_text(axis);
  std::vector<double> low(count);
  std::pair<double, std::int64_t> best = {-1, 0};
  for (std::size_t at = 0; at < order.size(); ++at) {
    add_gains(order[at], low);
    if (at + 1 == order.size() ? !is_text : coordinate(order[at]) == coordinate(order[at + 1]))
      continue;
    std::array<double, 2> gains = {0, 0};
    for (std::size_t i = 0; i < count; ++i)
      gains = {std::max(gains[0], low[i]), std::max(gains[1], total[i] - low[i])};
    if (gains[0] + gains[1] > best.first) best = {gains[0] + gains[1], coordinate(order[at])};
    if (is_text) low.assign(count, 0);
  }
  std::set<std::int64_t> coordinates = {best.second};
  const std::size_t spaced = predicted_.empty() ? 1 : even_cuts;
  for (std::size_t i = 1; i <= spaced; ++i)
    coordinates.insert(coordinate(order[order.size() * i / (spaced + 1)]));
  if (!is_text) coordinates.erase(coordinate(order.back()));
  std::vector<Cut> cuts;
  for (const std::int64_t one : coordinates) cuts.push_back({axis, one});
  return cuts;
}

RuleTree::Split RuleTree::split_at(const Positions& shapes, Cut cut) const {
  Split split;
  for (const std::size_t shape : shapes) {
    const std::int64_t at = matrix_->coordinate(shape, cut.axis);
    const bool is_low = matrix_->is_text(cut.axis) ? at == cut.coordinate : at <= cut.coordinate;
    split.sides.at(is_low ? 0 : 1).shapes.push_back(shape);
  }
  for (Leaf& side : split.sides) choose_picks(side);
  return split;
}

RuleTree::Split RuleTree::best_split(const Leaf& leaf) const {
  // Costs make up for a cut that is a little off, so a sample is enough to choose it by.
  Positions sample = leaf.shapes;
  if (!predicted_.empty()) sample = sample_of(std::move(sample), most_shapes_to_choose_a_cut);
  std::optional<Cut> best;
  double least = HUGE_VAL;
  for (const std::size_t axis : matrix_->axes()) {
    for (const Cut& cut : promising_cuts(leaf, axis)) {
      const auto [low, high] = split_at(sample, cut).sides;
      if (low.loss + high.loss < least)
        std::tie(best, least) = std::pair(cut, low.loss + high.loss);
    }
  }
  if (!best) return {};
  Split split = split_at(leaf.shapes, *best);
  split.gain = leaf.loss - split.sides[0].loss - split.sides[1].loss;
  place_threshold(leaf, *best, split);
  return split;
}

// Halfway between the sides; but a pick that failed on the far side stops where it last ran.
void RuleTree::place_threshold(const Leaf& leaf, Cut cut, Split& split) const {
  auto& [low, high] = split.sides;
  low.when = high.when = leaf.when;
  if (matrix_->is_text(cut.axis)) {
    const std::string text = to_token(matrix_->timings().shape(low.shapes[0])[cut.axis].value);
    low.when[cut.axis] = {.is = text};
    high.when[cut.axis].is_not.push_back(text);
  } else {
    std::int64_t next = INT64_MAX;
    for (const std::size_t shape : high.shapes)
      next = std::min(next, matrix_->coordinate(shape, cut.axis));
    const auto fails_in = [&](const Leaf& own, const Leaf& other) {
      return std::any_of(other.shapes.begin(), other.shapes.end(), [&](std::size_t shape) {
        return std::any_of(own.picks.begin(), own.picks.end(), [&](std::size_t pick) {
          return matrix_->state(shape, pick) == CellState::failed;
        });
      });
    };
    const std::int64_t threshold = fails_in(low, high)   ? cut.coordinate
                                   : fails_in(high, low) ? next - 1
                                                         : std::midpoint(cut.coordinate, next);
    low.when[cut.axis].most = threshold;
    high.when[cut.axis].least = threshold + 1;
  }
  for (const std::size_t shape : leaf.held_out) {
    const bool is_low = low.when[cut.axis].holds(matrix_->timings().shape(shape)[cut.axis].value);
    (is_low ? low : high).held_out.push_back(shape);
  }
}

void merge_neighbours(std::vector<Rule>& rules) {
  while (merge_two_neighbours(rules)) {
  }
}

}  // namespace ksweep
