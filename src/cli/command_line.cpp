#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <charconv>

#include "cli/replay.hpp"
#include "cli/run.hpp"
#include "config/choices.hpp"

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
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() ||
        !(value >= least && value <= most)) {
      throw InputError("{} {}: give {} from {} to {}", name, text,
                       std::is_integral_v<Number> ? "a whole number" : "a number", least, most);
    }
  };
  command.add_option_function<std::string>(name, convert, help)->type_name(unit);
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

CLI::App* add_run(CLI::App& app, RunFlags& flags) {
  CLI::App& command = *app.add_subcommand("run", "Build, verify and time every variant of a sweep");
  command.add_option("sweeps", flags.sweeps, "Sweep files")->required()->type_name("SWEEP");
  command
      .add_option("-o,--output", flags.output,
                  "Results file; a folder with several sweeps (default: results/local/)")
      ->type_name("FILE");
  command.add_option("--shape", flags.shapes, "Replace an axis's values; may be repeated")
      ->allow_extra_args(false)
      ->type_name("AXIS=V,V");
  command.add_option("--cache", flags.cache, "Cache mode (default: the sweep's)")
      ->check(one_of(names_of<CacheMode>()));
  command.add_option("--timer", flags.timer, "Default: cupti on a GPU, clock on the host")
      ->check(one_of(names_of<Timer>()));
  add_search(command, flags.search);
  add_number(command, "--time-limit", flags.search.time_limit_seconds, 0.001, 1e9, "SECONDS",
             "End each sweep after this long, with the best so far");
  add_number<std::size_t>(command, "--samples", flags.search.samples, 3, 100'000, "N",
                          "Give every variant exactly this many samples");
  add_number(command, "--timeout", flags.timeout_seconds, 0.01, 1e6, "SECONDS",
             "Limit on one launch (default: 10)");
  add_number(command, "-j,--jobs", flags.jobs, 1U, 1024U, "N",
             "Compiler processes (default: one per core)");
  command.add_flag("--no-verify", flags.no_verify, "Do not compare outputs with the reference");
  command.add_flag("--resume", flags.resume, "Go on from the shapes that a stopped run finished");
  command.add_flag("--stats", flags.stats, "Show where the sweep's time went");
  return &command;
}

CLI::App* add_replay(CLI::App& app, ReplayFlags& flags) {
  CLI::App& command = *app.add_subcommand("replay", "Search a recorded space, with no GPU");
  command
      .add_option("recorded", flags.recorded,
                  "A Kernel Tuner cache or T4 results, plain or gzipped")
      ->required()
      ->type_name("RECORDED");
  command.add_option("-o,--output", flags.output, "Results file (default: in results/local/)")
      ->type_name("FILE");
  add_search(command, flags.search);
  return &command;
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
  RunFlags run_flags;
  const CLI::App* run_chosen = add_run(app, run_flags);
  ReplayFlags replay_flags;
  add_replay(app, replay_flags);

  refuse_unknown_words(app, arguments);
  try {
    std::reverse(arguments.begin(), arguments.end());
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) throw InputError("{}\nSee ksweep --help.", error.what());
    app.exit(error);
    return ExitCode::done;
  }
  return run_chosen->parsed() ? run(run_flags) : replay(replay_flags);
}

}  // namespace ksweep
