#include "tune/shortlist.hpp"

#include <algorithm>
#include <cmath>

#include "dispatch/fit/conditions.hpp"
#include "dispatch/fit/fit.hpp"
#include "stats/mean.hpp"

namespace ksweep {
namespace {

bool strictness_matters(const Results& results) {
  const auto has_hazard = [](const ShapeResult& shape) {
    return std::any_of(shape.variants.begin(), shape.variants.end(),
                       [](const VariantResult& one) { return one.has_hazard; });
  };
  return std::any_of(results.implementations.begin(), results.implementations.end(),
                     [](const ImplementationSummary& one) { return !one.own_tolerance.empty(); }) ||
         std::any_of(results.shapes.begin(), results.shapes.end(), has_hazard);
}

Pool pool_as_if_certified(Results results, bool strict) {
  results.certification.reset();
  std::vector<ResultsFile> files;
  files.push_back({"", std::move(results)});
  Pool pool = pool_results(std::move(files), false);
  fold_conditions(pool, strict);
  return pool;
}

void add_table(const Fitted& fitted, const Results& results, Shortlist& list) {
  const Table& table = fitted.table;
  const DeviceTable& device = table.devices[0];
  for (const TableVariant& variant : device.variants) list.anywhere.insert(key_of(variant.name));
  if (const auto& single = fitted.findings[0].best_single) list.anywhere.insert(key_of(*single));
  std::map<std::string, const MeasuredShape*> by_text;
  for (const MeasuredShape& shape : device.shapes) by_text[describe(shape.shape)] = &shape;
  for (std::size_t i = 0; i < results.shapes.size(); ++i) {
    if (results.shapes[i].skipped) continue;
    const Bindings shape = in_order_of(table.axes, results.shapes[i].shape).value();
    const MeasuredShape& measured =
        *by_text.at(describe(without_conditions(shape, table.conditions, table.axes)));
    if (measured.winner) list.at_shape[i].insert(key_of(*measured.winner));
    if (measured.pick) list.at_shape[i].insert(key_of(device.variants[*measured.pick].name));
  }
}

void add_next_best(const Results& results, std::size_t least, Shortlist& list) {
  std::map<std::string, Mean> log_ratios;
  for (const ShapeResult& shape : results.shapes) {
    const VariantResult* best = shape.fastest();
    for (const VariantResult& variant : shape.variants) {
      if (variant.time)
        log_ratios[key_of(variant.name)].add(std::log(variant.time->median / best->time->median),
                                             shape.weight.value_or(1));
    }
  }
  std::multimap<double, std::string> ranked;
  for (const auto& [key, mean] : log_ratios) ranked.emplace(mean.value(), key);
  for (auto next = ranked.begin(); next != ranked.end() && list.anywhere.size() < least; ++next)
    list.anywhere.insert(next->second);
}

}  // namespace

Shortlist finalists_of(const Results& results) {
  Shortlist list;
  for (const ShapeResult& shape : results.shapes) {
    auto& keys = list.at_shape.emplace_back();
    for (const auto* finalist : {&shape.winner, &shape.baseline}) {
      if (*finalist) keys.insert(key_of((*finalist)->name));
    }
  }
  return list;
}

Shortlist shortlist_of(const Results& results, std::size_t least) {
  Shortlist list = finalists_of(results);
  if (std::none_of(results.shapes.begin(), results.shapes.end(),
                   [](const ShapeResult& shape) { return shape.winner; }))
    return list;
  for (const bool strict : {false, true}) {
    if (strict && !strictness_matters(results)) break;
    const Pool pool = pool_as_if_certified(results, strict);
    add_table(fit_table(pool, {.strict = strict}), results, list);
    if (!strict) add_table(fit_table(pool, {.max_regret = 0.01}), results, list);
  }
  add_next_best(results, least, list);
  return list;
}

}  // namespace ksweep
