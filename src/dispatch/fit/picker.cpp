#include "dispatch/fit/picker.hpp"

#include <algorithm>

#include "dispatch/fit/regret_matrix.hpp"
#include "model/regret.hpp"

namespace ksweep {
namespace {

// A fallback is for shapes that nobody measured, so it may be this much slower to save a kernel.
constexpr double worth_of_reuse = 0.05;
constexpr double worse_than_any_regret = 1e9;
// Each rule compares every pair of these, so both are samples.
constexpr std::size_t most_shapes_guessed_at = 8;
constexpr std::size_t most_shapes_guessed_from = 200;

}  // namespace

std::optional<std::size_t> pick_at(const TimingMatrix& matrix, const Positions& picks,
                                   std::size_t shape) {
  for (const std::size_t variant : picks) {
    if (matrix.allows(shape, variant)) return variant;
  }
  return std::nullopt;
}

Picker::Picker(const TimingMatrix& matrix, const AcceptablePicks& acceptable,
               std::vector<bool> usable, const Positions& favoured)
    : matrix_(&matrix),
      acceptable_(&acceptable),
      is_usable_(std::move(usable)),
      is_in_use_(is_usable_.size()) {
  for (const std::size_t variant : favoured) is_in_use_[variant] = true;
  std::vector<Mean> regrets(is_usable_.size());
  std::vector<bool> has_failed(is_usable_.size());
  for (std::size_t shape = 0; shape < matrix.shape_count(); ++shape) {
    for (const auto& cell : matrix.passed(shape))
      regrets[cell.variant].add(regret(shape, cell.variant), matrix.weight(shape));
    for (const std::size_t variant : matrix.failed(shape)) has_failed[variant] = true;
  }
  for (std::size_t i = 0; i < regrets.size(); ++i) {
    standing_.push_back(regrets[i].value() + (has_failed[i] ? worse_than_any_regret : 0));
  }
}

double Picker::regret(std::size_t shape, std::size_t variant) const {
  return regret_of(matrix_->time(shape, variant)->median,
                   matrix_->best(shape)->result->time->median);
}

// The first pick of a rule: the variant that serves the most shapes. Ties go to one that is already
// in the table, then to the least regret, then to the earliest in the config.
std::size_t Picker::best_leader(const Positions& shapes) const {
  std::vector<std::pair<std::size_t, Mean>> leaders;
  std::pair<std::size_t, bool> top;
  for (const std::size_t variant : acceptable_->leaders(shapes)) {
    Mean served;
    for (const std::size_t shape : shapes) {
      if (acceptable_->is_good(shape, variant))
        served.add(regret(shape, variant), matrix_->weight(shape));
    }
    const std::pair<std::size_t, bool> merit = {served.count(), is_in_use_[variant]};
    if (merit > top) leaders.clear();
    if (merit >= top) leaders.emplace_back(variant, served);
    top = std::max(top, merit);
  }
  double least = worse_than_any_regret * worse_than_any_regret;
  for (const auto& leader : leaders) least = std::min(least, leader.second.value());
  std::erase_if(leaders, [&](const auto& leader) {
    return leader.second.value() > least + negligible_share;
  });
  return leaders.at(0).first;
}

void Picker::choose(Box& rule) {
  rule.picks.clear();
  Positions left = rule.shapes;
  while (std::any_of(left.begin(), left.end(),
                     [&](std::size_t shape) { return !acceptable_->good(shape).empty(); })) {
    const std::size_t leader = rule.picks.emplace_back(best_leader(left));
    is_in_use_[leader] = true;
    std::erase_if(left, [&](std::size_t shape) { return acceptable_->is_good(shape, leader); });
  }
}

bool Picker::widens(const Positions& picks, std::size_t variant) const {
  const std::vector<Expr>& given = matrix_->variants()[variant].require;
  const auto follows = [&](const Expr& needed) {
    return std::any_of(given.begin(), given.end(),
                       [&](const Expr& one) { return implies(one, needed); });
  };
  return std::none_of(picks.begin(), picks.end(), [&](std::size_t earlier) {
    const std::vector<Expr>& needed = matrix_->variants()[earlier].require;
    return matrix_->family(earlier) == matrix_->family(variant) ||
           std::all_of(needed.begin(), needed.end(), follows);
  });
}

// What the variant would lose at `shape`, if it compared with a rival there as it does at `other`.
// The rival is the fastest at `shape` of those that were timed at both.
double Picker::regret_by_analogy(std::size_t shape, std::size_t other, std::size_t variant) const {
  std::optional<std::size_t> rival;
  for (const auto& cell : matrix_->passed(shape)) {
    if (is_usable_[cell.variant] && matrix_->time(other, cell.variant) != nullptr &&
        (!rival || regret(shape, cell.variant) < regret(shape, *rival)))
      rival = cell.variant;
  }
  if (!rival) return regret(other, variant);
  return (1 + regret(shape, *rival)) * (1 + regret(other, variant)) / (1 + regret(other, *rival)) -
         1;
}

// A kernel for another type is valid at none of a rule's shapes, yet may be its best fallback. Such
// variants are judged by the nearest shapes at which the rule's picks are not valid.
std::vector<Mean> Picker::regrets_where_picks_fail(const Box& rule) const {
  std::vector<Mean> regrets(is_usable_.size());
  std::map<std::size_t, Positions> strangers;  // By family.
  for (std::size_t i = 0; i < regrets.size(); ++i) {
    const auto is_allowed = [&](std::size_t shape) { return matrix_->allows(shape, i); };
    if (std::none_of(rule.shapes.begin(), rule.shapes.end(), is_allowed))
      strangers[matrix_->family(i)].push_back(i);
  }
  if (strangers.empty()) return regrets;
  Positions others;
  for (std::size_t shape = 0; shape < matrix_->shape_count(); ++shape) {
    if (!pick_at(*matrix_, rule.picks, shape)) others.push_back(shape);
  }
  const Positions guessed_at = sample_of(rule.shapes, most_shapes_guessed_at);
  for (const auto& family : strangers) {
    const Positions& variants = family.second;
    // Each has a sample of its own, or a type with few shapes would be missed.
    Positions sources = others;
    std::erase_if(sources, [&](std::size_t other) { return !matrix_->allows(other, variants[0]); });
    if (sources.empty()) continue;
    sources = sample_of(std::move(sources), most_shapes_guessed_from);
    for (const std::size_t shape : guessed_at) {
      const std::size_t source = matrix_->nearest_first(shape, sources)[0];
      for (const std::size_t variant : variants) {
        if (matrix_->time(source, variant) != nullptr)
          regrets[variant].add(regret_by_analogy(shape, source, variant), matrix_->weight(shape));
      }
    }
  }
  return regrets;
}

void Picker::add_fallbacks(Box& rule) {
  const auto is_unconditional = [&](std::size_t pick) {
    return matrix_->variants()[pick].require.empty();
  };
  if (std::any_of(rule.picks.begin(), rule.picks.end(), is_unconditional)) return;
  std::vector<Mean> regrets = regrets_where_picks_fail(rule);
  std::vector<bool> is_eligible = is_usable_;
  for (const std::size_t shape : rule.shapes) {
    for (const auto& cell : matrix_->passed(shape))
      regrets[cell.variant].add(regret(shape, cell.variant), matrix_->weight(shape));
    for (const std::size_t variant : matrix_->failed(shape)) is_eligible[variant] = false;
    if (pick_at(*matrix_, rule.picks, shape)) continue;
    // Nothing is known to work here, and a fallback must not pretend otherwise.
    for (std::size_t i = 0; i < is_eligible.size(); ++i)
      is_eligible[i] = is_eligible[i] && !matrix_->allows(shape, i);
  }
  // Variants with equal requirements cover the same shapes, so only the best of them matters.
  std::map<std::size_t, std::pair<double, std::size_t>> by_family;
  for (std::size_t i = 0; i < is_eligible.size(); ++i) {
    if (!is_eligible[i]) continue;
    const bool is_judged = regrets[i].count() > 0 && standing_[i] < worse_than_any_regret;
    const double cost = (is_judged ? regrets[i].value() : worse_than_any_regret + standing_[i]) -
                        (is_in_use_[i] ? worth_of_reuse : 0);
    auto& best = by_family.try_emplace(matrix_->family(i), cost, i).first->second;
    if (cost < best.first - negligible_share) best = {cost, i};
  }
  std::set<std::pair<double, std::size_t>> ranked;
  for (const auto& family : by_family) ranked.insert(family.second);
  for (const auto& [cost, variant] : ranked) {
    if (widens(rule.picks, variant)) is_in_use_[rule.picks.emplace_back(variant)] = true;
  }
}

void add_fallbacks(const TimingMatrix& matrix, const std::vector<bool>& usable,
                   std::vector<Rule>& rules) {
  std::set<std::size_t> used;
  std::vector<Box> boxes;
  for (const Rule& rule : rules) {
    used.insert(rule.picks.begin(), rule.picks.end());
    boxes.push_back({.shapes = {}, .picks = rule.picks});
  }
  const RuleIndex index(rules);
  for (std::size_t shape = 0; shape < matrix.shape_count(); ++shape) {
    const Rule* rule = index.find(rules, matrix.shape(shape));
    // Shapes that the first picks leave unserved are what fallbacks are for, so they bar none.
    if (rule != nullptr && pick_at(matrix, rule->picks, shape))
      boxes[rule - rules.data()].shapes.push_back(shape);
  }
  const AcceptablePicks none(matrix, std::vector<Positions>(matrix.shape_count()));
  Picker picker(matrix, none, usable, {used.begin(), used.end()});
  for (std::size_t i = 0; i < rules.size(); ++i) {
    picker.add_fallbacks(boxes[i]);
    rules[i].picks = boxes[i].picks;
  }
}

}  // namespace ksweep
