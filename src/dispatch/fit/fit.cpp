#include "dispatch/fit/fit.hpp"

#include <algorithm>
#include <cmath>

#include "dispatch/coverage.hpp"
#include "dispatch/fit/between.hpp"
#include "dispatch/fit/dense_fit.hpp"
#include "dispatch/fit/scorecard.hpp"
#include "dispatch/fit/strict.hpp"
#include "dispatch/fit/subset.hpp"
#include "dispatch/fit/timing_matrix.hpp"
#include "stats/mean.hpp"

namespace ksweep {
namespace {

// Variants, by `key_of`, that are in doubt for what they did on any device at any shape.
struct Doubts {
  std::set<std::string> misbehaved;
  std::set<std::string> failed_certification;
  std::set<std::string> hazards;
};

Doubts doubts_in(const Pool& pool) {
  Doubts doubts;
  for (const Results& device : pool.devices) {
    for (const ShapeResult& shape : device.shapes) {
      for (const VariantResult& variant : shape.variants) {
        if (variant.has_hazard) doubts.hazards.insert(key_of(variant.name));
        if (!is_misbehaviour(variant.outcome.status)) continue;
        doubts.misbehaved.insert(key_of(variant.name));
        if (variant.certified == false) doubts.failed_certification.insert(key_of(variant.name));
      }
    }
  }
  return doubts;
}

bool reads_any(const TableVariant& variant, const Strings& axes) {
  return std::any_of(variant.require.begin(), variant.require.end(), [&](const Expr& condition) {
    const Strings names = names_in(condition);
    return std::find_first_of(names.begin(), names.end(), axes.begin(), axes.end()) != names.end();
  });
}

void find_best_single(const TimingMatrix& matrix, const RuleSet& rules,
                      const std::vector<bool>& is_suspect, Findings& findings) {
  std::vector<Mean> log_ratios(is_suspect.size());
  std::size_t shapes = 0;
  for (std::size_t shape = 0; shape < matrix.shape_count(); ++shape) {
    if (!rules.picks[shape] || matrix.time(shape, *rules.picks[shape]) == nullptr) continue;
    ++shapes;
    const double picked_us = matrix.time(shape, *rules.picks[shape])->median;
    for (const auto& [variant, result] : matrix.passed(shape)) {
      log_ratios[variant].add(std::log(result->time->median / picked_us), matrix.weight(shape));
    }
  }
  for (std::size_t i = 0; i < log_ratios.size() && shapes > 0; ++i) {
    const double gain = std::exp(log_ratios[i].value());
    if (log_ratios[i].count() < shapes || is_suspect[i] ||
        (findings.best_single && gain >= findings.gain_over_single))
      continue;
    findings.best_single = matrix.variants()[i].name;
    findings.gain_over_single = gain;
  }
}

// Few variants are timed at every shape of a sweep by ranges, so their other times are guessed.
void guess_best_single(const TimingMatrix& matrix, const RuleSet& rules, const RuleLimits& limits,
                       Findings& findings) {
  const RegretMatrix regrets(matrix, limits.safe_variants());
  const auto single = regrets.shapes().empty() ? std::nullopt : best_single_variant(regrets);
  if (!single) return;
  Mean log_ratio;
  for (const std::size_t shape : regrets.shapes()) {
    const auto pick = rules.picks[shape] ? regrets.find(*rules.picks[shape]) : std::nullopt;
    if (!pick) continue;
    log_ratio.add(
        std::log1p(regrets.regret(shape, *single)) - std::log1p(regrets.regret(shape, *pick)),
        regrets.weight(shape));
  }
  findings.best_single = matrix.variants()[regrets.variants()[*single]].name;
  findings.gain_over_single = std::exp(log_ratio.value());
}

// Both times are from the race, where the baseline took part in it.
std::optional<Findings::OverBaseline> over_baseline(const Results& results,
                                                    const DeviceTable& table) {
  Mean log_ratio;
  std::size_t kept = 0;
  for (std::size_t at = 0; at < table.shapes.size(); ++at) {
    const MeasuredShape& shape = table.shapes[at];
    const auto& baseline = results.shapes[at].baseline;
    if (!baseline || !shape.pick || shape.pick_us == 0) continue;
    const VariantResult* raced = results.shapes[at].find(baseline->name);
    const Estimate& time = raced != nullptr && raced->time ? *raced->time : baseline->time;
    log_ratio.add(std::log(time.median / shape.pick_us), shape.weight.value_or(1));
    kept += key_of(baseline->name) == key_of(table.variants[*shape.pick].name) ? 1 : 0;
  }
  if (log_ratio.count() == 0) return std::nullopt;
  return Findings::OverBaseline{std::exp(log_ratio.value()), log_ratio.count(), kept};
}

// An implementation that is picked somewhere is as good as a winner there.
Strings never_winning(const TimingMatrix& matrix, const RuleSet& rules,
                      const std::set<std::string>& left_out) {
  const Results& results = matrix.results();
  std::map<std::string, bool> wins;
  for (const ShapeResult& shape : results.shapes) {
    for (const VariantResult& variant : shape.variants)
      wins.try_emplace(variant.name.implementation);
  }
  for (std::size_t at = 0; at < matrix.shape_count(); ++at) {
    if (const auto* best = matrix.best(at)) wins[best->result->name.implementation] = true;
    if (const auto pick = rules.picks[at])
      wins[matrix.variants()[*pick].name.implementation] = true;
  }
  Strings names;
  for (const auto& [name, has_won] : wins) {
    if (!has_won && !left_out.contains(name)) names.push_back(name);
  }
  return names;
}

// Keeps only the variants that a rule names.
DeviceTable device_table(const TimingMatrix& matrix, RuleSet rules) {
  const Results& results = matrix.results();
  DeviceTable table{results.environment};
  std::map<std::size_t, std::size_t> positions;
  for (const std::size_t variant : rules.variants()) {
    positions[variant] = table.variants.size();
    table.variants.push_back(matrix.variants()[variant]);
  }
  table.rules = std::move(rules.rules);
  table.costs = std::move(rules.costs);
  table.expected = rules.expected;
  table.index = RuleIndex(table.rules);
  for (Rule& rule : table.rules) {
    for (std::size_t& pick : rule.picks) pick = positions.at(pick);
  }
  for (std::size_t at = 0; at < matrix.shape_count(); ++at) {
    MeasuredShape& shape = table.shapes.emplace_back(MeasuredShape{matrix.shape(at)});
    shape.weight = results.shapes[at].weight;
    if (const auto* best = matrix.best(at)) {
      // Equal medians are told apart by the race, whose winner then stands.
      const auto& raced = results.shapes[at].winner;
      const auto variant = raced ? matrix.find(raced->name) : std::nullopt;
      const Estimate* time = variant ? matrix.time(at, *variant) : nullptr;
      shape.winner_us = best->result->time->median;
      const bool stands = time != nullptr && time->median == shape.winner_us;
      shape.winner = stands ? raced->name : best->result->name;
      if (stands) shape.winner_launches = raced->launches;
      shape.winner_us = matrix.ideal(at).median;
    }
    if (const auto pick = rules.picks[at]) {
      shape.pick = positions.at(*pick);
      if (const Estimate* time = matrix.time(at, *pick)) shape.pick_us = time->median;
    }
  }
  table.covered = covered_boxes(results, table);
  return table;
}

std::size_t count_changes(const DeviceTable& earlier, const DeviceTable& table) {
  const auto key = [](const DeviceTable& from, std::optional<std::size_t> pick) {
    return pick ? key_of(from.variants[*pick].name) : "";
  };
  return std::count_if(table.shapes.begin(), table.shapes.end(), [&](const MeasuredShape& one) {
    return key(earlier, earlier.select(one.shape)) != key(table, one.pick);
  });
}

RuleSet fit_within_variants(const TimingMatrix& matrix, RuleLimits limits,
                            const FitOptions& options) {
  const bool cross_validates = options.cross_validates && options.exact_rules;
  RuleSet rules = fit_listed(matrix, limits, cross_validates);
  if (!options.max_variants || rules.variants().size() <= *options.max_variants) return rules;
  limits.is_usable = least_losing_variants(matrix, *options.max_variants, limits.is_usable);
  return fit_listed(matrix, limits, cross_validates);
}

DeviceTable fit_device(const Results& results, const FitOptions& options, const Doubts& doubts,
                       Findings& findings) {
  const std::set<std::string> left_out = left_out_implementations(results, options.strict);
  const TimingMatrix matrix(results, [&](const TableVariant& variant) {
    const std::string key = key_of(variant.name);
    const bool is_suspect = doubts.misbehaved.contains(key);
    if (is_suspect) findings.suspects.push_back(variant.name);
    if (doubts.failed_certification.contains(key)) return false;
    const bool is_left_out = left_out.contains(variant.name.implementation) ||
                             (options.strict && doubts.hazards.contains(key)) ||
                             reads_any(variant, options.unchecked_axes);
    findings.left_out += is_left_out ? 1 : 0;
    return !is_left_out && (options.exact_rules || !is_suspect);
  });
  RuleLimits limits{.max_regret = options.max_regret,
                    .is_usable = std::vector<bool>(matrix.variants().size(), true)};
  for (const TableVariant& variant : matrix.variants())
    limits.is_suspect.push_back(doubts.misbehaved.contains(key_of(variant.name)));
  if (options.keep != nullptr) limits.keep = options.keep->find(results.environment.device);

  // Engines that take the nearest measured shape need the best pick at each.
  findings.is_dense = matrix.is_dense() && options.exact_rules;
  RuleSet rules = findings.is_dense ? fit_dense(matrix, limits, options)
                                    : fit_within_variants(matrix, limits, options);
  if (findings.is_dense) {
    guess_best_single(matrix, rules, limits, findings);
  } else {
    find_best_single(matrix, rules, limits.is_suspect, findings);
  }
  findings.never_win = never_winning(matrix, rules, left_out);
  DeviceTable table = device_table(matrix, std::move(rules));
  findings.over_baseline = over_baseline(results, table);
  for (const TableVariant& variant : table.variants) {
    if (doubts.hazards.contains(key_of(variant.name)))
      findings.hazards.push_back(variant.name.text());
  }
  if (limits.keep != nullptr) findings.changed_picks = count_changes(*limits.keep, table);
  return table;
}

}  // namespace

Fitted fit_table(const Pool& pool, const FitOptions& options) {
  const Results& first = pool.devices.at(0);
  Fitted fitted{{first.kernel, first.default_shape, options.max_regret, true, pool.source_digests},
                {}};
  fitted.table.conditions = first.conditions;
  fitted.table.layout = first.layout;
  fitted.table.certified = std::all_of(pool.devices.begin(), pool.devices.end(),
                                       [](const Results& one) { return one.certification; });
  const Doubts doubts = doubts_in(pool);
  for (const Results& results : pool.devices) {
    fitted.table.verified = fitted.table.verified && results.verified;
    fitted.table.devices.push_back(
        fit_device(results, options, doubts, fitted.findings.emplace_back()));
  }
  return fitted;
}

}  // namespace ksweep
