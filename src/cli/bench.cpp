#include "cli/bundled_sweeps.hpp"
#include "cli/device_flags.hpp"
#include "cli/output_paths.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "device/device.hpp"
#include "dispatch/export/formats.hpp"
#include "gbench/bridge.hpp"
#include "space/space.hpp"
#include "support/printable.hpp"
#include "targets/registry.hpp"
#include "targets/target_set.hpp"
#include "tune/runnable.hpp"
#include "tune/validation.hpp"

namespace ksweep {
namespace {

struct BenchFlags {
  std::string table;
  std::string sweep;
  DeviceFlags device;
  Strings library_flags;
};

// Runs one pick at a time, whichever the library asks for.
class PickRunner {
 public:
  PickRunner(const Sweep& sweep, const TablePicks& picks, Target& target)
      : sweep_(&sweep), target_(&target), space_(sweep.kernel) {
    for (const Shape& shape : sweep.shapes) {
      Pick& pick = picks_.emplace_back();
      const auto name = picks.at(shape);
      const auto id = name ? space_.find(*name) : std::nullopt;
      if (!id) {
        pick.problem = "the table has no valid variant";
      } else if (!Constraints(space_, shape_scope(shape, target.facts())).allows(*id)) {
        pick.problem = "the config's `require` now excludes the table's pick";
      } else {
        pick.candidate = space_.candidate(*id);
        target.expect(sweep.kernel, shape, {&pick.candidate, 1});
      }
    }
  }

  std::optional<std::string> prepare(std::size_t shape) {
    Pick& pick = picks_[shape];
    if (!pick.problem && std::exchange(prepared_, shape) != shape) {
      pick.problem = target_->prepare(sweep_->kernel, sweep_->shapes[shape]).skipped;
      if (pick.problem) return "skipped: " + *pick.problem;
      note(pick, target_->verify({&pick.candidate, 1})[0].outcome);
    }
    has_failed_ |= pick.problem.has_value();
    return pick.problem;
  }

  std::vector<double> sample(std::size_t shape, std::size_t count) {
    constexpr int most_attempts = 8;
    const SampleOrder order{&picks_[shape].candidate,
                            std::min(count, Device::most_samples_at_once)};
    Samples samples;
    for (int attempt = 0;
         attempt < most_attempts && samples.outcome.ok() && samples.times_us.empty(); ++attempt) {
      samples = target_->sample({&order, 1})[0];
    }
    note(picks_[shape], samples.outcome);
    has_failed_ |= samples.times_us.empty();
    return samples.times_us;
  }

  bool has_failed() const { return has_failed_; }

 private:
  struct Pick {
    Candidate candidate;
    std::optional<std::string> problem;
  };

  static void note(Pick& pick, const Outcome& outcome) {
    if (!outcome.ok())
      pick.problem = single_line(fmt::format("{}: {}", name_of(outcome.status), outcome.detail));
  }

  const Sweep* sweep_;
  Target* target_;
  Space space_;
  std::vector<Pick> picks_;
  std::optional<std::size_t> prepared_;
  bool has_failed_ = false;
};

ExitCode bench(const BenchFlags& flags) {
  const Sweep sweep = read_sweep(find_sweep(flags.sweep), target_types(), flags.device.shapes);
  check_runnable(sweep, {.budget = 1, .verify = !flags.device.no_verify});
  TablePicks picks(read_table(flags.table), flags.table, sweep);
  for (const std::string& flag : flags.library_flags) {
    constexpr std::string_view output_flag = "--benchmark_out=";
    if (!flag.starts_with(output_flag)) continue;
    const fs::path output = flag.substr(output_flag.size());
    refuse_overwriting(output, {flags.table, flags.sweep, sweep.kernel.where.file});
    ensure_writable(output);
  }
  TimeLedger ledger;
  const TargetSet targets(sweep.kernel, flags.device.options(sweep, 0), ledger);
  Target& target = targets.first();
  const Environment environment = target.environment();
  if (const auto warning = picks.use_device(environment.device)) print_note("warning: " + *warning);

  PickRunner runner(sweep, picks, target);
  BridgeJob job{
      flags.library_flags,
      {{"device", environment.device}, {"timer", environment.timer}, {"cache", environment.cache}},
      {}};
  for (std::size_t i = 0; i < sweep.shapes.size(); ++i) {
    const Shape& shape = sweep.shapes[i];
    BridgeCase& added = job.cases.emplace_back(
        BridgeCase{single_line(benchmark_name(sweep.kernel.name, shape)),
                   single_line(picks.at(shape).value_or(VariantName()).text()),
                   [&runner, i] { return runner.prepare(i); },
                   [&runner, i](std::size_t count) { return runner.sample(i, count); }});
    if (const auto& bytes = sweep.kernel.work_bytes)
      added.bytes = bytes->number(shape_scope(shape, target.facts()));
  }
  const long matched = run_google_benchmark(job);
  if (matched < 0)
    throw InputError(
        "Google Benchmark does not know that flag; its own have the form --benchmark_filter=REGEX");
  if (matched == 0)
    throw InputError("--benchmark_filter matches nothing; --benchmark_list_tests shows the names");
  const Strings warnings = target.take_observations().warnings;
  for (const std::string& warning : std::set(warnings.begin(), warnings.end()))
    print_note("warning: " + warning);
  return runner.has_failed() ? ExitCode::gate_failed : ExitCode::done;
}

}  // namespace

Subcommand bench_subcommand() {
  const auto given = std::make_shared<BenchFlags>();
  const Flags own = {
      required(text_flag("table", given->table, "TABLE", "A table from `ksweep export`")),
      required(text_flag("sweep", given->sweep, "SWEEP", "The kernel and the shapes")),
  };
  Subcommand command = make_subcommand("bench", "Time a table's picks under Google Benchmark",
                                       given, joined({own, given->device.flags()}), bench);
  command.footer = "Flags that start with --benchmark_ go to Google Benchmark.";
  command.take_foreign_words = [given](Strings& words) {
    const auto theirs = std::stable_partition(
        words.begin(), words.end(),
        [](const std::string& word) { return !word.starts_with("--benchmark_"); });
    given->library_flags.assign(theirs, words.end());
    words.erase(theirs, words.end());
  };
  return command;
}

}  // namespace ksweep
