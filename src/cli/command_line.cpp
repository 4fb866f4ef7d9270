#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <charconv>

#include "cli/bench.hpp"
#include "cli/bundled_sweeps.hpp"
#include "cli/check.hpp"
#include "cli/compare.hpp"
#include "cli/completion.hpp"
#include "cli/counters.hpp"
#include "cli/doctor.hpp"
#include "cli/export.hpp"
#include "cli/init.hpp"
#include "cli/merge.hpp"
#include "cli/replay.hpp"
#include "cli/report.hpp"
#include "cli/run.hpp"
#include "cli/submit.hpp"
#include "cli/terminal.hpp"
#include "cli/trace.hpp"
#include "config/choices.hpp"
#include "support/number.hpp"

// The one file that includes CLI11, which is slow to compile.
namespace ksweep {
namespace {

CLI::Validator one_of(const Strings& names) {
  return {[names](const std::string& given) {
            if (std::find(names.begin(), names.end(), given) != names.end()) return std::string();
            return fmt::format("unknown value \"{}\"; {}", given, suggest(given, names));
          },
          join(names, "|")};
}

// Stricter than CLI11's own conversion, which takes "nan", wraps "-1" and reads "010" as octal.
template <typename Number>
void add_number(CLI::App& command, const std::string& name, Number& value, Number least,
                Number most, const std::string& unit, const std::string& help) {
  const auto convert = [&value, least, most, name](const std::string& text) {
    const auto number = whole_text_as<Number>(text);
    if (!number || !(*number >= least && *number <= most)) {
      throw InputError("{} {}: give {} from {} to {}", name, text,
                       std::is_integral_v<Number> ? "a whole number" : "a number", least, most);
    }
    value = *number;
  };
  command.add_option_function<std::string>(name, convert, help)->type_name(unit);
}

// "2%", or the same as a fraction.
template <typename Share>
void add_share(CLI::App& command, const std::string& name, Share& value, const std::string& help) {
  const auto convert = [&value, name](const std::string& text) {
    const bool is_percent = text.ends_with('%');
    const std::string_view digits =
        trim(std::string_view(text).substr(0, text.size() - (is_percent ? 1 : 0)));
    double number = -1;
    const char* end = std::from_chars(digits.begin(), digits.end(), number).ptr;
    if (end != digits.end() || !(number >= 0 && number < (is_percent ? 1e6 : 1))) {
      throw InputError("{} {}: give a percentage from 0, such as 2%", name, text);
    }
    value = is_percent ? number / 100 : number;
  };
  command.add_option_function<std::string>(name, convert, help)->type_name("PERCENT");
}

void add_search(CLI::App& command, SearchFlags& flags) {
  command
      .add_option("--search", flags.strategy, "Default: race, or model where only a part is tried")
      ->check(one_of(names_of<Strategy>()));
  add_number<std::size_t>(command, "--budget", flags.budget, 1, 1'000'000'000, "N",
                          "Variants to try per shape (default: all)");
  add_number<std::int64_t>(command, "--seed", flags.seed, 0, INT64_MAX, "N",
                           "Seed of the inputs and the order (default: 0)");
}

void add_repeatable(CLI::App& command, const std::string& name, Strings& values,
                    const std::string& unit, const std::string& help) {
  command.add_option(name, values, help)->allow_extra_args(false)->type_name(unit);
}

void add_shapes(CLI::App& command, Strings& shapes) {
  add_repeatable(command, "--shape", shapes, "AXIS=V,V",
                 "Replace an axis's values; may be repeated");
}

void add_jobs(CLI::App& command, unsigned& jobs) {
  add_number(command, "-j,--jobs", jobs, 1U, 1024U, "N",
             "Compiler processes (default: one per core)");
}

void add_device(CLI::App& command, DeviceFlags& flags) {
  add_shapes(command, flags.shapes);
  command.add_option("--cache", flags.cache, "Cache mode (default: the sweep's)")
      ->check(one_of(names_of<CacheMode>()));
  command.add_option("--timer", flags.timer, "Default: cupti on a GPU, clock on the host")
      ->check(one_of(names_of<Timer>()));
  add_number(command, "--timeout", flags.timeout_seconds, 0.01, 1e6, "SECONDS",
             "Limit on one launch (default: 10), or one run of a command (600)");
  add_jobs(command, flags.jobs);
  command.add_flag("--no-verify", flags.no_verify, "Do not compare outputs with the reference");
}

// What `submit` passes on to its tasks.
void add_measuring(CLI::App& command, RunFlags& flags) {
  add_device(command, flags.device);
  add_search(command, flags.search);
  add_number(command, "--time-limit", flags.search.time_limit_seconds, 0.001, 1e9, "SECONDS",
             "End each sweep after this long, with the best so far");
  add_number<std::size_t>(command, "--samples", flags.search.samples, 3, 100'000, "N",
                          "Give every variant exactly this many samples");
  add_repeatable(
      command, "--counters", flags.counters, "SET",
      "memory, compute, occupancy, stalls, all, none, or metrics (default: the sweep's)");
  add_number<std::size_t>(command, "--counters-top", flags.counters_top, 1, 1000, "K",
                          "Also count the K fastest variants, not just winner and baseline");
  command.add_option("--only", flags.only, "Only these variants, as in 'BLOCK=128,ITEMS=2'")
      ->type_name("[NAME,]PARAMETER=V,...");
  command.add_option("--devices", flags.devices, "Share the shapes among these GPUs")
      ->type_name("all|0,1");
  command.add_flag("--stats", flags.stats, "Show where the sweep's time went");
}

void add_run(CLI::App& command, RunFlags& flags) {
  command.add_option("sweeps", flags.sweeps, "Sweep files, or names of bundled ones")
      ->required()
      ->type_name("SWEEP");
  command
      .add_option("-o,--output", flags.output,
                  "Results file; a folder with several sweeps (default: results/local/)")
      ->type_name("FILE");
  add_measuring(command, flags);
  command
      .add_option("--shard", flags.shard,
                  "Run part I of N, from 0; auto asks Slurm, MPI or Kubernetes")
      ->type_name("I/N|auto");
  command.add_flag("--refine", flags.refine, "Bisect between shapes whose winners differ");
  command
      .add_option("--validate", flags.validate,
                  "Measure a table's regret at shapes that it has not seen")
      ->type_name("TABLE");
  add_share(command, "--max-regret,--fail-above", flags.max_regret,
            "With --validate: exit 1 above this (default: 3%)");
  command.add_flag("--once", flags.once,
                   "Launch one variant in the foreground, for ncu or a debugger");
  command.add_flag("--resume", flags.resume, "Go on from the shapes that a stopped run finished");
}

void add_submit(CLI::App& command, SubmitFlags& flags) {
  command.add_option("sweep", flags.run.sweeps, "A sweep file, or the name of a bundled one")
      ->required()
      ->expected(1)
      ->allow_extra_args(false)
      ->type_name("SWEEP");
  command.add_option("-o,--output", flags.run.output, "Results file; its parts go in FILE.parts/")
      ->type_name("FILE");
  add_number<std::size_t>(command, "--shards", flags.shards, 1, 1000, "N",
                          "Tasks (default: 8, and never more than the shapes)");
  command.add_option("--partition", flags.partition, "As for sbatch")->type_name("NAME");
  command.add_option("--account", flags.account, "As for sbatch")->type_name("NAME");
  command.add_option("--time", flags.time, "As for sbatch")->type_name("LIMIT");
  command
      .add_option("--gres", flags.gres,
                  "For each task (default: gpu:1 where the sweep needs a GPU)")
      ->type_name("LIST");
  add_repeatable(command, "--sbatch", flags.sbatch, "=OPTION",
                 "Any other for the tasks, as in --sbatch=--cpus-per-task=16");
  command.add_flag("--wait", flags.wait, "Follow the jobs, and end as the merge does");
  command.add_flag("--dry-run", flags.dry_run, "Print the script, and submit nothing");
  command.add_flag("--resume", flags.run.resume,
                   "Go on from the shapes that an earlier submission finished");
  const std::size_t own = command.get_options().size();
  add_measuring(command, flags.run);
  const std::vector<CLI::Option*> all = command.get_options();
  for (CLI::Option* option : std::span(all).subspan(own)) {
    option->group("For each task")->each([&flags, option](const std::string& value) {
      flags.run_words.push_back("--" + option->get_lnames().at(0));
      if (option->get_expected_min() > 0) flags.run_words.push_back(value);
    });
  }
}

void add_merge(CLI::App& command, MergeFlags& flags) {
  command.add_option("results", flags.parts, "The shards' results")
      ->required()
      ->type_name("RESULTS");
  command.add_option("-o,--output", flags.output, "Results file")->required()->type_name("FILE");
}

void add_trace(CLI::App& command, TraceFlags& flags) {
  command.add_option("-o,--output", flags.output, "Also write the trace as JSON")
      ->type_name("FILE");
  command.add_option("--filter", flags.options.filter, "Only kernels whose name matches")
      ->type_name("REGEX");
  add_number<std::size_t>(command, "--skip", flags.options.skip, 0, 1'000'000'000, "N",
                          "Leave out each kernel's first N launches");
  command.add_flag("--flush-l2", flags.options.flush, "Flush L2 before each matching kernel");
  command.footer("The command follows --, as in: ksweep trace -- python3 bench.py");
}

void add_completion(CLI::App& command, std::string& shell) {
  command.add_option("shell", shell, "A shell; sweeps lists the bundled ones")
      ->required()
      ->check(one_of({"bash", "zsh", "fish", "sweeps"}));
}

ExitCode print_completion(const CLI::App& app, const std::string& shell) {
  std::vector<CompletedCommand> commands;
  for (const CLI::App* command : app.get_subcommands({})) {
    CompletedCommand& completed = commands.emplace_back(CompletedCommand{command->get_name()});
    for (const CLI::Option* option : command->get_options()) {
      const std::string type = option->get_type_name();
      completed.takes_sweeps |= type == "SWEEP";
      const auto choices = type.find(':');
      for (const std::string& name : option->get_lnames())
        completed.flags.push_back({"--" + name, choices == std::string::npos
                                                    ? Strings()
                                                    : split(type.substr(choices + 1), '|')});
    }
  }
  print_data(shell == "sweeps" ? join(bundled_sweeps(), "\n") + "\n"
                               : completion_script(shell, commands));
  return ExitCode::done;
}

void add_check(CLI::App& command, CheckFlags& flags) {
  command.add_option("sweeps", flags.sweeps, "Sweep files")->required()->type_name("SWEEP");
  add_repeatable(command, "--arch", flags.architectures, "sm_80,...", "Default: sm_80,sm_90a");
  add_number<std::int64_t>(command, "--max-spill", flags.max_spill, 0, INT64_MAX, "BYTES",
                           "Exit 1 when a variant spills more, stores and loads together");
  add_number<std::size_t>(command, "--sample", flags.sample, 1, 1'000'000, "N",
                          "Compile only N variants of each implementation");
  add_number<std::int64_t>(command, "--seed", flags.seed, 0, INT64_MAX, "N",
                           "Seed of the sample (default: 0)");
  command.add_option("-o,--output", flags.output, "Also write every finding as JSON")
      ->type_name("FILE");
  add_shapes(command, flags.shapes);
  add_jobs(command, flags.jobs);
}

void add_init(CLI::App& command, InitFlags& flags) {
  command.add_option("source", flags.source, "Your kernel's file (default: write an example)")
      ->type_name("KERNEL.cu");
  command.add_option("--kernel", flags.kernel, "Which function, where the file has several")
      ->type_name("NAME");
  command.add_option("-o,--output", flags.output, "Folder to write in (default: this one)")
      ->type_name("DIR");
  command
      .add_option("--target", flags.target, "The example's (default: cuda where there is a GPU)")
      ->check(one_of({"cuda", "host"}));
}

void add_counters(CLI::App& command, CountersFlags& flags) {
  command.add_option("pattern", flags.pattern, "Only those that mention this")->type_name("TEXT");
  command.add_option("--arch", flags.architecture, "Default: this machine's GPU")
      ->type_name("sm_90");
}

void add_replay(CLI::App& command, ReplayFlags& flags) {
  command
      .add_option("recorded", flags.recorded,
                  "A Kernel Tuner cache or T4 results, plain or gzipped")
      ->required()
      ->type_name("RECORDED");
  command.add_option("-o,--output", flags.output, "Results file (default: in results/local/)")
      ->type_name("FILE");
  add_search(command, flags.search);
}

void add_export(CLI::App& command, ExportFlags& flags) {
  command.add_option("results", flags.results, "Results of one kernel, from any devices")
      ->required()
      ->type_name("RESULTS");
  command.add_option("--format", flags.format, "Default: by the extension of -o, else table")
      ->check(one_of(names_of<ExportFormat>()));
  command.add_option("-o,--output", flags.output, "File or folder (default: standard output)")
      ->type_name("PATH");
  add_share(command, "--max-regret", flags.max_regret,
            "How much slower than the best a pick may be (default: 2%)");
  add_number<std::size_t>(command, "--max-variants", flags.max_variants, 1, 1'000'000, "K",
                          "Use only the K variants that lose least");
  command.add_option("--keep", flags.keep, "Hold this table's picks until they are clearly beaten")
      ->type_name("TABLE");
  command.add_option("--namespace", flags.space, "cpp: default, the kernel's name")
      ->type_name("NAME");
  command.add_flag("--strict", flags.strict,
                   "Leave out implementations with a tolerance of their own");
  command.add_flag("--allow-mixed", flags.allow_mixed,
                   "Join results of different cache modes, timers or sources");
  command
      .add_option("--key", flags.keys,
                  "vllm, sglang: the axis or value for M, E, N, dtype, ...; may be repeated")
      ->allow_extra_args(false)
      ->type_name("KEY=AXIS");
}

void add_compare(CLI::App& command, CompareFlags& flags) {
  command.add_option("files", flags.files, "A.json B.json; with --refs, sweeps")
      ->required()
      ->type_name("FILE");
  command
      .add_option("--refs", flags.refs,
                  "Two git refs to build and time side by side; . is the working tree")
      ->expected(2)
      ->allow_extra_args(false)
      ->type_name("REF");
  command.add_option("-o,--output", flags.output, "Also write the comparison as JSON")
      ->type_name("FILE");
  command.add_option("--pin", flags.pin, "Compare these variants, not the winners")
      ->type_name("baseline|TABLE");
  add_share(command, "--fail-above", flags.fail_above,
            "Exit 1 on a sure regression past this, or a broken or lost shape");
  command.add_flag("--allow-missing", flags.allow_missing, "A shape that B has lost does not fail");
  add_share(command, "--margin", flags.margin,
            "Differences inside this are the same (default: 0.5%)");
  add_share(command, "--drift", flags.drift,
            "Stored results: what two runs may differ by for no reason (default: 2%)");
  command.add_flag("--markdown", flags.markdown, "Print a table for a pull request");
  add_device(command, flags.device);
  add_search(command, flags.search);
}

void add_report(CLI::App& command, ReportFlags& flags) {
  command.add_option("results", flags.inputs, "Results, comparisons, or folders of them")
      ->required()
      ->type_name("RESULTS");
  command
      .add_option("-o,--output", flags.output, "Folder for index.html, summary.md and the plots")
      ->required()
      ->type_name("DIR");
}

void add_bench(CLI::App& command, BenchFlags& flags) {
  command.add_option("table", flags.table, "A table from `ksweep export`")
      ->required()
      ->type_name("TABLE");
  command.add_option("sweep", flags.sweep, "The kernel and the shapes")
      ->required()
      ->type_name("SWEEP");
  add_device(command, flags.device);
  command.footer("Flags that start with --benchmark_ go to Google Benchmark.");
}

// CLI11 would only list what it did not expect.
void refuse_unknown_words(const CLI::App& app, const Strings& arguments) {
  if (arguments.empty() || arguments[0].starts_with('-')) return;
  Strings known;
  const CLI::App* command = nullptr;
  for (const CLI::App* candidate : app.get_subcommands({})) {
    known.push_back(candidate->get_name());
    if (known.back() == arguments[0]) command = candidate;
  }
  if (command == nullptr) {
    throw InputError("unknown command \"{}\"; {}", arguments[0], suggest(arguments[0], known));
  }
  known.clear();
  for (const CLI::Option* option : command->get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  for (const std::string& argument : arguments) {
    if (argument == "--") return;
    const std::string flag = argument.substr(0, argument.find('='));
    if (flag.starts_with("--") && std::find(known.begin(), known.end(), flag) == known.end()) {
      throw InputError("unknown flag {}; {}", flag, suggest(flag, known));
    }
  }
}

}  // namespace

ExitCode run_command_line(Strings arguments) {
  CLI::App app("Benchmark and autotune GPU kernels.", "ksweep");
  app.set_version_flag("--version", "ksweep " KSWEEP_VERSION);
  app.require_subcommand(1);
  std::function<ExitCode()> chosen;
  const auto add = [&](const char* name, const char* summary, auto& flags, auto add_flags,
                       auto act) {
    CLI::App& command = *app.add_subcommand(name, summary);
    add_flags(command, flags);
    command.callback([&chosen, &flags, act] { chosen = [&flags, act] { return act(flags); }; });
  };
  RunFlags run_flags;
  ReplayFlags replay_flags;
  ExportFlags export_flags;
  CompareFlags compare_flags;
  ReportFlags report_flags;
  BenchFlags bench_flags;
  CheckFlags check_flags;
  InitFlags init_flags;
  CountersFlags counters_flags;
  DoctorFlags doctor_flags;
  TraceFlags trace_flags;
  MergeFlags merge_flags;
  SubmitFlags submit_flags;
  std::string shell;
  add("init", "Write a config and a sweep for your kernel, or an example", init_flags, add_init,
      init);
  add("check", "Validate and compile sweeps, with no GPU", check_flags, add_check, check);
  add("run", "Build, verify and time every variant of a sweep", run_flags, add_run, run);
  add("export", "Fit a dispatch table to results, or convert them", export_flags, add_export,
      export_table);
  add("compare", "Compare two git refs, or two stored results", compare_flags, add_compare,
      compare);
  add("report", "Make a page, plots and a summary", report_flags, add_report, report);
  add("bench", "Time a table's picks under Google Benchmark", bench_flags, add_bench, bench);
  add("replay", "Search a recorded space, with no GPU", replay_flags, add_replay, replay);
  add("trace", "Record the kernels that any command launches", trace_flags, add_trace, trace);
  add("submit", "Send a sweep to Slurm as a job array", submit_flags, add_submit, submit);
  add("merge", "Join the results of a sweep's shards", merge_flags, add_merge, merge);
  add("counters", "List a GPU's hardware counters", counters_flags, add_counters, list_counters);
  add(
      "doctor", "Report what this machine has and lacks", doctor_flags,
      [](CLI::App&, DoctorFlags&) {}, doctor);
  add("completion", "Print a shell's completion script", shell, add_completion,
      [&app](const std::string& name) { return print_completion(app, name); });

  if (!arguments.empty() && arguments[0] == "trace") {
    const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
    if (dashes != arguments.end()) trace_flags.command.assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  if (!arguments.empty() && arguments[0] == "bench") {
    const auto theirs = std::stable_partition(
        arguments.begin(), arguments.end(),
        [](const std::string& word) { return !word.starts_with("--benchmark_"); });
    bench_flags.library_flags.assign(theirs, arguments.end());
    arguments.erase(theirs, arguments.end());
  }
  refuse_unknown_words(app, arguments);
  try {
    std::reverse(arguments.begin(), arguments.end());
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) throw InputError("{}\nSee ksweep --help.", error.what());
    app.exit(error);
    return ExitCode::done;
  }
  return chosen();
}

}  // namespace ksweep
