#include "report/findings.hpp"

#include <algorithm>

#include "results/verdicts.hpp"
#include "tune/validation.hpp"

namespace ksweep {
namespace {

// Among those that were timed wherever any was; by ranges, at the shapes that were held out.
std::optional<std::string> single_variant_finding(const Standings& standings) {
  const Results& results = *standings.results;
  const bool holds_out = results.holds_shapes_out();
  std::vector<std::size_t> judged;
  for (std::size_t i = 0; i < results.shapes.size(); ++i) {
    if (standings.best_us[i] > 0 && results.shapes[i].held_out == holds_out) judged.push_back(i);
  }
  if (judged.size() < 2) return std::nullopt;
  const VariantRecord* best = nullptr;
  double least = 0;
  for (const VariantRecord& record : standings.variants) {
    Mean regret;
    for (const std::size_t shape : judged) {
      const auto found = record.by_shape.find(shape);
      if (found == record.by_shape.end() || !found->second->time) break;
      regret.add(standings.regret(shape, *found->second), results.shapes[shape].weight.value_or(1));
    }
    if (regret.count() < judged.size() || (best != nullptr && regret.value() >= least)) continue;
    best = &record;
    least = regret.value();
  }
  if (best == nullptr) return "No single variant was timed at every shape";
  const Validation single = validate_picks(
      results, [&](const Shape& /*shape*/) { return *best->name; }, 0,
      [&](const ShapeResult& shape) { return shape.held_out == holds_out; });
  return fmt::format("The best single variant: mean regret {:.2f}%, worst {:.2f}% ({})",
                     100 * single.mean_regret, 100 * single.worst_regret, best->name->text());
}

std::string failure_finding(const Results& results) {
  std::map<Status, std::set<std::string>> failed;
  std::size_t unserved = 0;
  std::size_t skipped = 0;
  for (const ShapeResult& shape : results.shapes) {
    for (const VariantResult& variant : shape.variants) {
      const Status status = variant.outcome.status;
      if (status != Status::ok && status != Status::excluded)
        failed[status].insert(key_of(variant.name));
    }
    if (!shape.winner) ++(shape.skipped ? skipped : unserved);
  }
  Strings parts;
  for (const auto& [status, variants] : failed)
    parts.push_back(fmt::format("{} in {}", name_of(status), count_of(variants.size(), "variant")));
  if (unserved > 0) parts.push_back("no valid variant at " + count_of(unserved, "shape"));
  if (skipped > 0) parts.push_back(count_of(skipped, "shape") + " skipped");
  if (!results.complete) parts.emplace_back("the run is incomplete");
  if (!results.verified) parts.emplace_back("the outputs were NOT VERIFIED");
  return "Failures: " + (parts.empty() ? "none" : join(parts, "; "));
}

}  // namespace

JudgedTable judge_table(const NamedTable& table, const Results& results) {
  const auto pick_at = [&](const Shape& shape) {
    return table.table->pick_at(*table.device, shape);
  };
  std::size_t untried = 0;
  Validation validation = validate_picks(results, pick_at, 0, [&](const ShapeResult& shape) {
    const auto pick = shape.skipped ? std::nullopt : pick_at(shape.shape);
    const bool was_tried = !pick || find_in_any_order(shape, *pick) != nullptr;
    untried += was_tried ? 0 : 1;
    return was_tried;
  });
  std::set<std::string> seen;
  for (const MeasuredShape& measured : table.device->shapes) {
    const Bindings shape = with_defaults(measured.shape, results.default_shape);
    seen.insert(describe(in_order_of(results.default_shape, shape).value_or(Bindings())));
  }
  const std::size_t all = validation.shapes.size();
  const std::size_t unseen =
      std::count_if(validation.shapes.begin(), validation.shapes.end(), [&](const auto& checked) {
        return !seen.contains(describe(
            without_conditions(checked.shape, table.table->conditions, table.table->axes)));
      });
  std::string shapes = unseen == 0 ? count_of(all, "shape") + " that it was fitted to"
                       : unseen == all
                           ? count_of(all, "unseen shape")
                           : fmt::format("{}, {} unseen", count_of(all, "shape"), unseen);
  if (untried > 0) shapes += fmt::format(" (its pick was not tried at {} more)", untried);
  return {table.name, shapes, std::move(validation)};
}

JudgedTable own_validation(const Results& results) {
  const Validation& validation = results.validation.value();
  const bool is_held_out = !results.ranges.empty();
  return {is_held_out || validation.table.empty() ? "the run's table" : validation.table,
          count_of(validation.shapes.size(), is_held_out ? "held-out shape" : "unseen shape"),
          validation};
}

Strings findings_of(const Standings& standings, const std::vector<JudgedTable>& tables) {
  const Results& results = *standings.results;
  const auto gain = winners_gain(results);
  Strings lines = {gain ? fmt::format("Gain over {}: {}", baseline_name(results), *gain)
                        : "Gain: unknown, since no baseline was timed"};
  for (const auto& [table, shapes, validation] : tables) {
    if (const auto own = picks_gain(results, validation))
      lines.push_back(fmt::format("Gain of {} over {}: {}", table, baseline_name(results), *own));
  }
  for (const auto& [table, shapes, validation] : tables)
    lines.push_back(fmt::format("Regret of {}, at {}: {}", table, shapes, regret_text(validation)));
  if (const auto single = single_variant_finding(standings)) lines.push_back(*single);
  lines.push_back(failure_finding(results));
  return lines;
}

}  // namespace ksweep
