#include "cli/run.hpp"

#include <algorithm>

#include "cli/bundled_sweeps.hpp"
#include "cli/deliver.hpp"
#include "cli/once.hpp"
#include "cli/output_paths.hpp"
#include "cli/progress_display.hpp"
#include "cli/rank_devices.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "cluster/shard.hpp"
#include "config/only.hpp"
#include "device/architectures.hpp"
#include "device/cupti/counters.hpp"
#include "dispatch/export/formats.hpp"
#include "model/counter_sets.hpp"
#include "support/printable.hpp"
#include "support/process.hpp"
#include "targets/registry.hpp"
#include "targets/target_set.hpp"
#include "tune/baseline_file.hpp"
#include "tune/profiling.hpp"
#include "tune/range_sweep.hpp"
#include "tune/run_sweep.hpp"
#include "tune/runnable.hpp"
#include "tune/validation.hpp"

namespace ksweep {
namespace {

constexpr double usual_validation_limit = 0.03;
constexpr std::size_t samples_among_many_shapes = 32;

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

Journal open_journal(const fs::path& output, bool resume) {
  if (is_stream(output)) return {};
  Journal journal(output, resume);
  if (journal.holds_shapes() && !resume) {
    print_note(fmt::format("starting again; to go on from {}, stop now and pass --resume",
                           journal.path().string()));
  }
  if (!journal.holds_shapes() && resume)
    print_note("nothing to resume: starting from the first shape");
  return journal;
}

// Named sets are always valid, so the slow catalogue is loaded only for single metrics.
void refuse_unknown_metrics(const Sweep& sweep, const DeviceFacts& device) {
  const auto is_set = [](const std::string& word) { return enum_named<CounterSet>(word); };
  if (std::all_of(sweep.counters.begin(), sweep.counters.end(), is_set)) return;
  if (!sweep.kernel.target->has_counters) {
    throw InputError("{}: counters: the {} target has no metrics; leave them out",
                     sweep.file.string(), sweep.kernel.target->name);
  }
  if (const Architecture* known = find_architecture(device.arch))
    resolve_counters(known->chip, sweep.counters);
}

struct Job {
  Sweep* sweep;
  fs::path output;
  std::optional<TablePicks> picks{};
  std::optional<Shards> shards{};
  Journal journal{};
  bool is_complete = false;
};

ExitCode run_job(const RunFlags& flags, const std::vector<Job>& all, Job& job) {
  Sweep& sweep = *job.sweep;
  TuneOptions options = flags.search.options(!flags.device.no_verify);
  options.refine = flags.refine;
  TimeLedger ledger;
  TargetOptions target_options = flags.device.options(sweep, options.seed);
  target_options.reuses_memory = !sweep.ranges.empty();
  const TargetSet targets(
      sweep.kernel, target_options, ledger,
      job.shards ? devices_of_rank(flags.devices, sweep.kernel) : flags.devices);
  Target& target = targets.first();
  if (flags.device.sanitize == "on" &&
      target.certification().value_or(CertificationSummary()).sanitizer.empty())
    print_note(
        "warning: --sanitize on does nothing here: it is for the cuda target, without --no-verify");
  for (const Job& any : all) {
    if (any.sweep->kernel.target == sweep.kernel.target)
      refuse_unknown_metrics(*any.sweep, target.facts());
  }
  if (const auto& baseline = sweep.kernel.baseline; baseline && baseline->use_device) {
    if (const auto warning = baseline->use_device(target.environment().device))
      print_note("warning: " + *warning);
  }
  if (job.picks) {
    if (const auto warning = job.picks->use_device(target.environment().device))
      print_note("warning: " + *warning);
    sweep.shapes = job.picks->unseen_shapes(sweep, target.facts(), options.seed);
    if (!std::exchange(sweep.ranges, {}).empty()) {
      options.most_samples = samples_among_many_shapes;
      options.certifies_for_tables = false;
    }
    options.watched = [&](const Shape& shape) { return job.picks->at(shape); };
  }
  prepare_output(job.output);
  job.journal = open_journal(job.output, flags.resume);
  print_note(single_line(fmt::format(
      "{}: {} on {}{} ({} target)", sweep.kernel.name,
      sweep.ranges.empty() ? count_of(sweep.shapes.size(), "shape")
                           : fmt::format("ranges for {:g} s",
                                         options.time_limit_seconds.value_or(usual_range_seconds)),
      targets.others().empty() ? "" : fmt::format("{} x ", targets.others().size() + 1),
      target.environment().device, sweep.kernel.target->name)));
  bool has_counters = false;
  Results results = [&] {
    ProgressDisplay progress([&] { return target.build_counts(); }, options.searches());
    Results timed = (sweep.ranges.empty() ? run_sweep : run_ranges)(
        sweep, target, options, {progress, job.journal, ledger}, targets.others());
    has_counters = profile_results(timed, sweep.kernel, target,
                                   {sweep.counters, flags.counters_top}, progress);
    return timed;
  }();
  target.finish();
  results.shards = job.shards;
  if (job.picks)
    results.validation =
        job.picks->validate(results, flags.max_regret.value_or(usual_validation_limit));
  const auto phase = ledger.phase("writing results");
  const ExitCode code = deliver(results, job.output, sweep.file);
  job.is_complete = results.complete;
  for (const std::string& warning : target.build_warnings()) print_note("warning: " + warning);
  if (flags.stats) print_stats(ledger, target.build_counts());
  // Counters that a sweep file asks for are optional, since the file is also run on machines
  // without the permission. Those asked for by a flag are required.
  const bool asked_for_counters = !flags.counters.empty() || flags.counters_top > 0;
  const bool was_refused = asked_for_counters && !has_counters && sweep.kernel.target->has_counters;
  return was_refused ? std::max(code, ExitCode::machine_lacks) : code;
}

ExitCode run_jobs(const RunFlags& flags, std::vector<Job>& jobs) {
  ExitCode code = ExitCode::done;
  for (Job& job : jobs) {
    if (&job != &jobs.front()) print_output("\n");
    code = std::max(code, run_job(flags, jobs, job));
  }
  // Journals are removed only once every sweep is done, so that resuming a later sweep does not
  // repeat the earlier ones. A shard's journal stays until the merge, since a scheduler may restart
  // a task that has just finished.
  if (flags.shard.empty() &&
      std::all_of(jobs.begin(), jobs.end(), [](const Job& job) { return job.is_complete; })) {
    for (Job& job : jobs) job.journal.remove();
  }
  return code;
}

ExitCode run(const RunFlags& flags) {
  if (flags.validate.empty() ? flags.max_regret.has_value() : flags.refine) {
    throw InputError("--max-regret goes with --validate, and --refine does not; leave one out");
  }
  if (flags.once) {
    if (flags.sweeps.size() > 1) throw InputError("--once takes one sweep; leave the others out");
    return launch_once(read_run(flags.sweeps[0], flags), flags.device, flags.search.seed);
  }
  // Every sweep is checked before the first one runs.
  std::vector<Sweep> sweeps;
  for (const std::string& file : flags.sweeps) sweeps.push_back(read_run(file, flags));
  std::optional<Shard> shard;
  std::string suffix = flags.validate.empty() ? "" : "_validation";
  if (!flags.shard.empty()) {
    if (flags.refine || !flags.validate.empty())
      throw InputError(
          "--refine and --validate need all shapes in one run; leave --shard out, or use "
          "--devices");
    shard = read_shard(flags.shard, environment_variable);
    suffix = fmt::format(".shard-{}-of-{}", shard->index, shard->count);
  }
  std::vector<Job> jobs;
  for (const fs::path& output : output_paths(flags.output, sweeps, suffix)) {
    Job& job = jobs.emplace_back(Job{&sweeps[jobs.size()], output});
    if (shard) job.shards = keep_shard(*shard, *job.sweep);
    if (flags.validate.empty()) continue;
    refuse_overwriting(output, {flags.validate});
    job.picks.emplace(read_table(flags.validate), flags.validate, *job.sweep);
  }
  try {
    return run_jobs(flags, jobs);
  } catch (const InputError&) {
    throw;
  } catch (...) {
    if (jobs[0].journal.holds_shapes()) {
      print_note("finished shapes are kept; the same command with --resume goes on from them");
    }
    throw;
  }
}

Flags run_flags(RunFlags& given) {
  const Flags files = {
      required(list_flag("sweeps", given.sweeps, "SWEEP", "Sweep files, or names of bundled ones")),
      text_flag("-o,--output", given.output, "FILE",
                "Results file; a folder with several sweeps (default: results/local/)"),
  };
  const Flags modes = {
      text_flag("--shard", given.shard, "I/N|auto",
                "Run part I of N, from 0; auto asks Slurm, MPI or Kubernetes"),
      switch_flag("--refine", given.refine, "Bisect between shapes whose winners differ"),
      text_flag("--validate", given.validate, "TABLE",
                "Measure a table's regret at shapes that it has not seen"),
      share_flag("--max-regret,--fail-above", given.max_regret,
                 "With --validate: exit 1 above this (default: 3%)"),
      switch_flag("--once", given.once,
                  "Launch one variant in the foreground, for ncu or a debugger"),
      switch_flag("--resume", given.resume, "Go on from the shapes that a stopped run finished"),
  };
  return joined({files, measuring_flags(given), modes});
}

}  // namespace

Flags measuring_flags(RunFlags& given) {
  const Flags own = {
      given.device.sanitize_flag(),
      number_flag("--time-limit", given.search.time_limit_seconds, 0.001, 1e9, "SECONDS",
                  "End each sweep after this long, with the best so far"),
      number_flag("--samples", given.search.samples, 3, 100'000, "N",
                  "Give every variant exactly this many samples"),
      list_flag("--counters", given.counters, "SET",
                "memory, compute, occupancy, stalls, all, none, or metrics (default: the sweep's)"),
      number_flag("--counters-top", given.counters_top, 1, 1000, "K",
                  "Also count the K fastest variants, not just winner and baseline"),
      only_flag(given.only),
      text_flag("--baseline", given.baseline, "FILE",
                "Measure gains over a table's picks, or a vLLM or SGLang config file's"),
      text_flag("--devices", given.devices, "all|0,1", "Share the shapes among these GPUs"),
      switch_flag("--stats", given.stats, "Show where the sweep's time went"),
  };
  return joined({given.device.flags(), given.search.flags(), own});
}

Sweep read_run(const std::string& file, const RunFlags& flags) {
  Sweep sweep = read_sweep(find_sweep(file), target_types(), flags.device.shapes);
  if (!flags.baseline.empty()) use_baseline_file(flags.baseline, sweep);
  for (const std::string& warning : sweep.warnings) print_note("warning: " + warning);
  if (!flags.only.empty()) keep_only(flags.only, sweep);
  if (flags.refine && !sweep.ranges.empty())
    throw InputError(
        "{}: shapes: ranges are refined where the winner changes anyway; leave --refine out", file);
  if (!flags.counters.empty()) sweep.counters.clear();
  for (const std::string& words : flags.counters)
    add_counter_words(words, {"--counters", ""}, sweep.counters);
  if (flags.counters_top > 0 && flags.counters.empty() && sweep.counters.empty())
    sweep.counters = {"all"};
  flags.device.options(sweep, 0);
  device_numbers(flags.devices);
  if (!flags.once) check_runnable(sweep, flags.search.options(!flags.device.no_verify));
  return sweep;
}

Subcommand run_subcommand() {
  const auto given = std::make_shared<RunFlags>();
  return make_subcommand("run", "Build, verify and time every variant of a sweep", given,
                         run_flags(*given), run);
}

}  // namespace ksweep
