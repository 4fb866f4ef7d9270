#include "cli/run.hpp"

#include <algorithm>

#include "cli/output_paths.hpp"
#include "cli/progress_display.hpp"
#include "cli/results_table.hpp"
#include "cli/terminal.hpp"
#include "results/write_results.hpp"
#include "target/device_target.hpp"
#include "tune/run_sweep.hpp"

namespace ksweep {
namespace {

DeviceOptions device_options(const RunFlags& flags, const Sweep& sweep) {
  const TargetKind target = sweep.kernel.target;
  const Timer timer = enum_named<Timer>(flags.timer)
                          .value_or(target == TargetKind::cuda ? Timer::cupti : Timer::clock);
  if ((timer == Timer::clock) != (target == TargetKind::host)) {
    throw InputError("{}: the {} target has no timer \"{}\"; leave --timer out",
                     sweep.file.string(), name_of(target), flags.timer);
  }
  return {.target = target,
          .timer = timer,
          .cache = enum_named<CacheMode>(flags.cache).value_or(sweep.cache),
          .verify = !flags.no_verify,
          .seed = static_cast<std::uint64_t>(flags.seed),
          .launch_limit_seconds = flags.timeout_seconds,
          .compile_jobs = flags.jobs > 0 ? flags.jobs : usable_cores()};
}

TuneOptions tune_options(const RunFlags& flags) {
  return {.seed = static_cast<std::uint64_t>(flags.seed), .verify = !flags.no_verify};
}

void print_stats(TimeLedger& ledger, const BuildCounts& builds) {
  auto totals = ledger.totals();
  std::sort(totals.begin(), totals.end(), [](auto a, auto b) { return a.second > b.second; });
  double whole = 0;
  for (const auto& total : totals) whole += total.second;
  std::vector<Strings> rows;
  totals.emplace_back("total", whole);
  for (const auto& [phase, seconds] : totals) {
    rows.push_back({std::string(phase), fmt::format("{:.3f} s", seconds),
                    fmt::format("{:.0f}%", 100 * seconds / whole)});
  }
  print_note(fmt::format("{}{} from the cache; {} compiled in {} ({:.1f} s over all cores)",
                         format_table(rows, "lrr"), count_of(builds.from_cache, "build"),
                         builds.compiled, count_of(builds.compiler_runs, "compiler run"),
                         builds.compiler_seconds));
}

bool passes(const Results& results) {
  const auto& shapes = results.shapes;
  const auto has_winner = [](const ShapeResult& shape) { return shape.winner.has_value(); };
  return std::any_of(shapes.begin(), shapes.end(), has_winner) &&
         std::all_of(shapes.begin(), shapes.end(),
                     [&](const ShapeResult& shape) { return has_winner(shape) || shape.skipped; });
}

bool run_one(const RunFlags& flags, const Sweep& sweep, const fs::path& output) {
  TimeLedger ledger;
  CompileCache cache(CompileCache::default_folder());
  DeviceTarget target(device_options(flags, sweep), cache, ledger);
  prepare_output(output);
  print_note(single_line(fmt::format("{}: {} on {} ({} target)", sweep.kernel.name,
                                     count_of(sweep.shapes.size(), "shape"),
                                     target.environment().device, name_of(sweep.kernel.target))));
  const Results results = [&] {
    ProgressDisplay progress([&] { return target.builder().counts(); });
    return run_sweep(sweep, target, tune_options(flags), progress, ledger);
  }();
  {
    const auto phase = ledger.phase("writing results");
    write_atomically(output, results_text(results));
    print_output(results_table(results));
  }
  for (const Strings& warnings : {target.builder().warnings(), grouped_warnings(results)}) {
    for (const std::string& warning : warnings) print_note("warning: " + warning);
  }
  if (flags.stats) print_stats(ledger, target.builder().counts());
  print_note("results: " + output.string());
  return passes(results);
}

}  // namespace

ExitCode run(const RunFlags& flags) {
  // Every sweep is checked before the first one runs.
  std::vector<Sweep> sweeps;
  for (const std::string& file : flags.sweeps) {
    const Sweep& sweep = sweeps.emplace_back(read_sweep(file, flags.shapes));
    check_runnable(sweep, tune_options(flags));
    device_options(flags, sweep);
  }
  const std::vector<fs::path> outputs = output_paths(flags.output, sweeps);
  ExitCode code = ExitCode::done;
  for (std::size_t i = 0; i < sweeps.size(); ++i) {
    if (i > 0) print_output("\n");
    if (!run_one(flags, sweeps[i], outputs[i])) code = ExitCode::gate_failed;
  }
  return code;
}

}  // namespace ksweep
