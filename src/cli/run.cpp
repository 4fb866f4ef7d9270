#include "cli/run.hpp"

#include <algorithm>

#include "cli/deliver.hpp"
#include "cli/output_paths.hpp"
#include "cli/progress_display.hpp"
#include "cli/terminal.hpp"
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
          .seed = static_cast<std::uint64_t>(flags.search.seed),
          .launch_limit_seconds = flags.timeout_seconds,
          .compile_jobs = flags.jobs > 0 ? flags.jobs : usable_cores()};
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

struct Job {
  const Sweep* sweep;
  fs::path output;
  Journal journal{};
  bool is_complete = false;
};

ExitCode run_job(const RunFlags& flags, Job& job) {
  const Sweep& sweep = *job.sweep;
  const TuneOptions options = flags.search.options(!flags.no_verify);
  TimeLedger ledger;
  CompileCache cache(CompileCache::default_folder(), CompileCache::default_cap_bytes());
  DeviceTarget target(device_options(flags, sweep), cache, ledger);
  prepare_output(job.output);
  job.journal = open_journal(job.output, flags.resume);
  print_note(single_line(fmt::format("{}: {} on {} ({} target)", sweep.kernel.name,
                                     count_of(sweep.shapes.size(), "shape"),
                                     target.environment().device, name_of(sweep.kernel.target))));
  const Results results = [&] {
    ProgressDisplay progress([&] { return target.builder().counts(); }, options.searches());
    return run_sweep(sweep, target, options, {progress, job.journal, ledger});
  }();
  const auto phase = ledger.phase("writing results");
  const ExitCode code = deliver(results, job.output);
  job.is_complete = results.complete;
  for (const std::string& warning : target.builder().warnings()) print_note("warning: " + warning);
  if (flags.stats) print_stats(ledger, target.builder().counts());
  return code;
}

ExitCode run_jobs(const RunFlags& flags, std::vector<Job>& jobs) {
  ExitCode code = ExitCode::done;
  for (Job& job : jobs) {
    if (&job != &jobs.front()) print_output("\n");
    code = std::max(code, run_job(flags, job));
  }
  // Not before, so that resuming a later sweep does not repeat the earlier ones.
  if (std::all_of(jobs.begin(), jobs.end(), [](const Job& job) { return job.is_complete; })) {
    for (Job& job : jobs) job.journal.remove();
  }
  return code;
}

}  // namespace

ExitCode run(const RunFlags& flags) {
  // Every sweep is checked before the first one runs.
  std::vector<Sweep> sweeps;
  for (const std::string& file : flags.sweeps) {
    const Sweep& sweep = sweeps.emplace_back(read_sweep(file, flags.shapes));
    check_runnable(sweep, flags.search.options(!flags.no_verify));
    device_options(flags, sweep);
  }
  std::vector<Job> jobs;
  for (const fs::path& output : output_paths(flags.output, sweeps)) {
    jobs.push_back({&sweeps[jobs.size()], output});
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

}  // namespace ksweep
