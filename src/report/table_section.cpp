#include "report/table_section.hpp"

#include <algorithm>

#include "report/maps.hpp"
#include "results/verdicts.hpp"

namespace ksweep {
namespace {

// A table keeps two times of each shape: the winner's and the pick's.
Results measurements_in(const NamedTable& named) {
  const DeviceTable& device = *named.device;
  Results results;
  results.default_shape = named.table->axes;
  results.environment = device.environment;
  for (const MeasuredShape& measured : device.shapes) {
    ShapeResult& shape = results.shapes.emplace_back(ShapeResult{measured.shape});
    shape.weight = measured.weight;
    const auto add = [&](const VariantName& name, double time_us) {
      if (time_us > 0) shape.variants.push_back({.name = name, .time = Estimate{time_us}});
    };
    if (measured.pick) add(device.variants[*measured.pick].name, measured.pick_us);
    if (!measured.winner) continue;
    shape.winner = Finalist{*measured.winner, {measured.winner_us}};
    if (find_in_any_order(shape, *measured.winner) == nullptr)
      add(*measured.winner, measured.winner_us);
  }
  return results;
}

void add_table_variants(Document& document, const DeviceTable& device) {
  std::vector<std::size_t> picks(device.variants.size());
  for (const MeasuredShape& shape : device.shapes) {
    if (shape.pick) ++picks[*shape.pick];
  }
  std::vector<Strings> rows = {{"variant", "measured shapes that pick it"}};
  for (std::size_t i = 0; i < picks.size(); ++i)
    rows.push_back({device.variants[i].name.text(), std::to_string(picks[i])});
  document.table(rows, "lr", Document::Reach::both);
}

}  // namespace

void add_table(Document& document, const NamedTable& table) {
  const DeviceTable& device = *table.device;
  const Results results = measurements_in(table);
  const JudgedTable judged = judge_table(table, results);
  const auto gaps = std::count_if(device.shapes.begin(), device.shapes.end(),
                                  [](const MeasuredShape& shape) { return !shape.pick; });
  document.section(fmt::format("The table of {} on {} ({})", table.table->kernel,
                               device.environment.device, table.name));
  document.findings(
      {fmt::format("Regret with {}, at {}: {}", count_of(device.variants.size(), "variant"),
                   judged.shapes, regret_text(judged.validation)),
       !table.table->verified ? "Failures: unknown, since the outputs were NOT VERIFIED"
       : gaps > 0             ? "Failures: no valid variant at " + count_of(gaps, "shape")
                              : "Failures: none"});
  if (!results.shapes.empty()) {
    const Standings standings(results);
    Maps maps(standings);
    document.figures(
        joined_figures({maps.winners(), maps.picks(*table.table, device, "What it picks"),
                        maps.regrets(judged.validation, "Its regret where it was fitted")}));
  }
  add_table_variants(document, device);
}

}  // namespace ksweep
