#include "report/sections.hpp"

#include <algorithm>

#include "compare/comparison_table.hpp"
#include "dispatch/explain.hpp"
#include "dispatch/fit/conditions.hpp"
#include "report/maps.hpp"
#include "results/failure_groups.hpp"
#include "support/files.hpp"
#include "support/units.hpp"

namespace ksweep {
namespace {

using Reach = Document::Reach;

void add_winners(Document& document, const Standings& standings) {
  const Results& results = *standings.results;
  std::vector<Strings> rows = {
      {"shape", "time", "+/-", "speed-up", "GB/s", "TFLOP/s", "ties", "winner"}};
  std::set<std::string> warnings;
  for (const std::size_t i : standings.order) {
    const ShapeResult& shape = results.shapes[i];
    for (const std::string& warning : shape.warnings) warnings.insert("Warning: " + warning);
    if (const auto& winner = shape.winner) {
      const Estimate& time = winner->time;
      rows.push_back({standings.labels[i], format_time(time.median), precision_text(time),
                      or_dash(shape.speedup(), "{:.2f}x"),
                      or_dash(shape.gigabytes_per_second(*winner), "{:.1f}"),
                      or_dash(shape.teraflops(*winner), "{:.3f}"), std::to_string(shape.ties()),
                      winner->name.text()});
    } else {
      rows.push_back({standings.labels[i], "-", "-", "-", "-", "-", "-",
                      shape.skipped ? "skipped: " + *shape.skipped : "no valid variant"});
    }
  }
  constexpr std::size_t most_warnings = 20;
  Strings shown(warnings.begin(), warnings.end());
  if (shown.size() > most_warnings) {
    shown.resize(most_warnings);
    shown.push_back(count_of(warnings.size() - most_warnings, "more warning") +
                    " in the results file.");
  }
  document.heading("Winners");
  document.table(rows, "lrrrrrrl", results.shapes.size() > many_shapes ? Reach::page : Reach::both);
  document.paragraphs(shown, Reach::both);
}

void add_variants(Document& document, const Standings& standings) {
  std::vector<Strings> rows = {
      {"variant", "passed at", "wins", "mean regret", "worst regret", "registers", "spill bytes"}};
  for (const VariantRecord& record : standings.variants) {
    std::optional<double> registers;
    std::optional<double> spills;
    for (const auto& [shape, variant] : record.by_shape) {
      for (const BuildRecord& build : variant->builds) {
        if (!build.resources) continue;
        registers = std::max<double>(registers.value_or(0), build.resources->registers);
        spills = std::max<double>(spills.value_or(0), build.resources->spill_bytes());
      }
    }
    rows.push_back({record.name->text(), std::to_string(record.passed()),
                    std::to_string(record.wins),
                    fmt::format("{:.1f}%", 100 * record.regrets.value()),
                    fmt::format("{:.1f}%", 100 * record.worst_regret), or_dash(registers, "{:.0f}"),
                    or_dash(spills, "{:.0f}")});
  }
  document.heading("Variants");
  document.figures(heat_map(standings));
  document.paragraphs(
      {"Regret is a variant's time over the best, less 1, at the shapes where it passed."});
  if (!standings.results->ranges.empty()) {
    document.paragraphs(
        {"Most shapes tried only the variants that could win there, so those that "
         "passed at few shapes look better than they are."});
  }
  document.table(rows, "lrrrrrr");
}

void add_parameters(Document& document, const Standings& standings) {
  const auto [plots, rows] = parameter_effects(standings);
  if (plots.empty() && rows.size() == 1) return;
  document.heading("Each parameter's effect");
  document.figures(plots);
  if (rows.size() == 1) return;
  document.paragraphs({"Parameters of two values, as times over the winner's:"});
  document.table(rows, "llrr");
}

Fitted default_table(const ResultsFile& file) {
  Pool pool = pool_results({file}, false);
  fold_conditions(pool);
  return fit_table(pool, {});
}

// A run is judged by its own validation and the tables that were given, or else by the table that
// it would export.
void add_findings_and_maps(Document& document, const Standings& standings,
                           const std::optional<Fitted>& fitted,
                           const std::vector<NamedTable>& tables) {
  const Results& results = *standings.results;
  Maps maps(standings);
  Figures figures = maps.winners();
  std::vector<JudgedTable> judged;
  if (results.validation) judged.push_back(own_validation(results));
  bool has_table = false;
  for (const NamedTable& table : tables) {
    if (!table.table->is_of(results.kernel, results.default_shape) ||
        table.device->environment.device != results.environment.device)
      continue;
    has_table = true;
    if (!results.validation || results.validation->table != table.name)
      judged.push_back(judge_table(table, results));
  }
  const bool validates_another = results.validation && results.ranges.empty();
  if (fitted && !has_table && !validates_another) {
    const NamedTable own{"the default table", &fitted->table, fitted->table.devices.data()};
    if (judged.empty()) judged.push_back(judge_table(own, results));
    figures = joined_figures(
        {figures, maps.picks(*own.table, *own.device, "What the default table picks")});
  }
  for (const auto& [table, shapes, validation] : judged)
    figures = joined_figures({figures, maps.regrets(validation, "Regret of " + table)});
  document.findings(findings_of(standings, judged));
  document.figures(figures);
}

void add_readings(Document& document, const Standings& standings) {
  std::vector<Strings> rows = {{"shape", "variant", "of ceiling", "reading"}};
  for (std::size_t i = 0; i < standings.labels.size(); ++i) {
    const ShapeResult& shape = standings.results->shapes[i];
    for (const auto& [role, finalist] :
         {std::pair("winner", &shape.winner), std::pair("baseline", &shape.baseline)}) {
      if (!*finalist || !(*finalist)->explanation) continue;
      const Explanation& why = *(*finalist)->explanation;
      rows.push_back({standings.labels[i], role, std::string(trim(share_text(why))), why.reading});
    }
  }
  if (rows.size() == 1) return;
  document.heading("What binds each");
  if (const auto& ceilings = standings.results->environment.ceilings)
    document.paragraphs({ceilings_text(*ceilings)});
  document.table(rows, "llll");
}

std::string counter_text(double value) {
  return value >= 1000 ? fmt::format("{:.0f}", value) : fmt::format("{:.4g}", value);
}

void add_counters(Document& document, const Standings& standings) {
  std::vector<std::pair<Strings, const Counters*>> counted;
  std::set<std::string> names;
  for (std::size_t i = 0; i < standings.labels.size(); ++i) {
    const auto add = [&](const std::string& variant, const Counters& counters) {
      if (!counters.empty()) counted.push_back({{standings.labels[i], variant}, &counters});
      for (const auto& counter : counters) names.insert(counter.first);
    };
    const ShapeResult& shape = standings.results->shapes[i];
    if (shape.winner) add("winner", shape.winner->counters);
    if (shape.baseline) add("baseline", shape.baseline->counters);
    for (const VariantResult& variant : shape.variants) add(variant.name.text(), variant.counters);
  }
  std::vector<Strings> rows = {{"shape", "variant"}};
  rows[0].insert(rows[0].end(), names.begin(), names.end());
  for (auto& [row, counters] : counted) {
    for (const std::string& name : names)
      row.push_back(counters->contains(name) ? counter_text(counters->at(name)) : "-");
    rows.push_back(std::move(row));
  }
  document.heading("Counters");
  rows.size() > 1 ? document.table(rows, "ll" + std::string(names.size(), 'r'))
                  : document.paragraphs({"These results hold none."});
}

void add_failures(Document& document, const Standings& standings) {
  std::vector<Strings> rows = {{"status", "count", "reason", "variants", "shapes"}};
  for (const FailureGroup& group : failure_groups(*standings.results)) {
    Strings shapes;
    for (const std::size_t shape : group.shapes) shapes.push_back(standings.labels[shape]);
    rows.push_back({name_of(group.example.status), std::to_string(group.variants.size()),
                    group.example.detail, some_of(group.variants, 5), some_of(shapes, 5)});
  }
  document.heading("Failures");
  if (rows.size() == 1) {
    document.paragraphs({"No variant failed."}, Reach::both);
  } else {
    document.table(rows, "lrlll", Reach::both);
  }
}

void add_provenance(Document& document, const Results& results) {
  const auto& [origin, device] = std::tie(results.provenance, results.environment);
  std::vector<Strings> rows = {
      {"fact", "value"},
      {"date", origin.date},
      {"commit", origin.commit + (origin.dirty ? ", with changes" : "")},
      {"sweep", origin.sweep},
      {"device", device.device},
      {"driver", device.driver},
      {"compiler", device.compiler},
      {"timer", device.timer},
      {"cache mode", device.cache},
      {"search",
       results.search.strategy +
           (results.search.budget ? fmt::format(", budget {}", *results.search.budget) : "")},
      {"seed", std::to_string(origin.seed)},
      {"baseline", origin.baseline},
      {"sources", origin.source_digest},
      {"config", origin.config_digest},
      {"ksweep", origin.version}};
  std::optional<Noise> noise;
  for (const ShapeResult& shape : results.shapes) {
    if (shape.noise) noise = noise ? noise->joined(*shape.noise) : shape.noise;
  }
  if (noise) {
    const auto or_unknown = [&](const char* key, const std::string& text) {
      return noise->unknown.contains(key) ? "unknown" : text;
    };
    rows.push_back(
        {"clocks", fmt::format("SM {}, memory {}; {}",
                               or_unknown("sm_mhz", fmt::format("{} to {} MHz", noise->least_sm_mhz,
                                                                noise->most_sm_mhz)),
                               or_unknown("memory_mhz", fmt::format("{} MHz", noise->memory_mhz)),
                               noise->unknown.contains("throttle_reasons")
                                   ? "throttling unknown"
                                   : count_of(noise->throttled_samples, "sample") + " throttled")});
  }
  std::erase_if(rows, [](const Strings& row) { return row[1].empty(); });
  document.heading("Provenance");
  document.table(rows, "ll");
}

// "tokens from 1 to 2048, keys from 256 to 65536 in steps of 64"
std::string ranges_text(const Region& region) {
  Strings parts;
  for (const AxisRange& range : region.ranges) {
    parts.push_back(fmt::format("{} from {} to {}{}", region.corner[range.axis].name, range.least,
                                range.most,
                                range.step > 1 ? fmt::format(" in steps of {}", range.step) : ""));
  }
  return join(parts);
}

void add_run(Document& document, const ResultsFile& file, const std::vector<NamedTable>& tables) {
  const Results& results = file.results;
  const Standings standings(results);
  const Bindings& fixed = standings.axes.fixed();
  const Environment& device = results.environment;
  document.section(fmt::format("{} on {} ({})", results.kernel, device.device,
                               fs::path(file.name).filename().string()));
  document.paragraphs({fmt::format("{} cache, {} timer{}{}", device.cache, device.timer,
                                   fixed.empty() ? "" : "; ", describe(fixed))},
                      Reach::both);
  if (!results.ranges.empty()) {
    std::set<std::string> spans;
    for (const Region& region : results.ranges) spans.insert(ranges_text(region));
    spans.erase("");
    document.paragraphs({fmt::format("{}, drawn with {}", count_of(results.shapes.size(), "shape"),
                                     some_of({spans.begin(), spans.end()}, 4))},
                        Reach::both);
  }
  const auto fitted =
      standings.variants.empty() ? std::nullopt : std::optional(default_table(file));
  add_findings_and_maps(document, standings, fitted, tables);
  add_winners(document, standings);
  add_readings(document, standings);
  if (fitted) {
    const Figures overview = joined_figures({time_plots(standings), roofline(standings)});
    if (!overview.empty()) document.heading("Time and throughput");
    document.figures(overview);
    add_variants(document, standings);
    add_parameters(document, standings);
    document.heading("Dispatch rules");
    document.paragraphs({"Dispatch rules, as ksweep export fits them by default:"}, Reach::both);
    document.listing(explain(*fitted), Reach::both);
  }
  add_counters(document, standings);
  add_failures(document, standings);
  add_provenance(document, results);
}

}  // namespace

void add_comparison(Document& document, const Comparison& comparison) {
  const ComparisonTable table(comparison);
  document.section(fmt::format("{} against {}", comparison.b, comparison.a));
  // The summary of a comparison is short, and goes into a pull request as it is.
  document.findings(table.below, Reach::page);
  document.paragraphs(table.above, Reach::both);
  document.figures(ratio_plot(comparison));
  document.table(table.rows, table.alignment, Reach::both);
  document.paragraphs(table.below, Reach::both);
  document.paragraphs(table.warnings, Reach::both);
}

void add_results(Document& document, const std::vector<ResultsFile>& files,
                 const std::vector<NamedTable>& tables) {
  std::vector<std::vector<const ResultsFile*>> histories;
  std::map<Strings, std::size_t> positions;
  for (const ResultsFile& file : files) {
    const Results& run = file.results;
    const Strings setting = {run.kernel,
                             run.environment.device,
                             run.environment.cache,
                             run.environment.timer,
                             run.provenance.sweep,
                             run.validation ? "validation" : ""};
    const auto [place, is_new] = positions.try_emplace(setting, histories.size());
    (is_new ? histories.emplace_back() : histories[place->second]).push_back(&file);
  }
  for (auto& history : histories) {
    std::stable_sort(history.begin(), history.end(), [](auto* a, auto* b) {
      return a->results.provenance.date < b->results.provenance.date;
    });
    std::vector<const Results*> runs;
    for (const ResultsFile* file : history) runs.push_back(&file->results);
    const std::string latest = revision_of(*runs.back());
    if (std::erase_if(history, [&](const ResultsFile* file) {
          return revision_of(file->results) != latest;
        }) > 0) {
      document.section(
          fmt::format("History of {} on {}", runs[0]->kernel, runs[0]->environment.device));
      document.paragraphs(
          {fmt::format("{} from {} to {}. Only the latest revision, {}, is shown in full.",
                       count_of(runs.size(), "run"), runs[0]->provenance.date,
                       runs.back()->provenance.date, latest)},
          Reach::both);
      document.findings({history_text(runs)});
      document.figures(history_plot(runs));
    }
    for (const ResultsFile* file : history) add_run(document, *file, tables);
  }
}

}  // namespace ksweep
