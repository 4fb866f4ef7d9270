#include "targets/command/command_target.hpp"

#include "device/host/host_device.hpp"
#include "model/program_formulas.hpp"
#include "model/scopes.hpp"
#include "stats/interleave.hpp"
#include "support/digest.hpp"
#include "support/printable.hpp"
#include "worker/client/worker.hpp"

namespace ksweep {
namespace {

constexpr double build_limit_seconds = 2 * 3600;

bool reads_build_folder(const std::vector<Template>& words) {
  const auto formulas = formulas_of(words);
  return any_reads(formulas, build_folder_name);
}

Strings variables_of(const CommandSpec& spec, const Scope& scope) {
  Strings variables;
  for (const auto& [name, value] : spec.environment)
    variables.push_back(name + "=" + fill_in(value, scope));
  return variables;
}

// An engine says why it failed at the end.
std::string last_lines(const std::string& output) {
  constexpr std::size_t most_kept = 600;
  const std::string_view text = trim(output);
  if (text.size() <= most_kept) return without_absolute_paths(text);
  const std::string_view end = text.substr(text.size() - most_kept);
  return without_absolute_paths(end.substr(end.find('\n') + 1));
}

// Whether some build overwrites another variant's.
bool builds_in_place(const Kernel& kernel) {
  return std::any_of(kernel.implementations.begin(), kernel.implementations.end(),
                     [](const Implementation& one) {
                       return !one.command.build.empty() && !reads_build_folder(one.command.build);
                     });
}

std::unique_ptr<Target> make_command_target(const Kernel& kernel, const TargetOptions& options,
                                            TimeLedger& ledger, const Target* sibling) {
  if (sibling != nullptr && builds_in_place(kernel)) {
    kernel.where.fail("with --devices, builds would overwrite each other; build into {{{}}}",
                      build_folder_name);
  }
  return std::make_unique<CommandTarget>(options, kernel.timing, ledger);
}

}  // namespace

const TargetType& command_target_type() {
  static const TargetType type = {.name = "command",
                                  .programs = ProgramKind::commands,
                                  .cache_modes = {CacheMode::cold, CacheMode::warm},
                                  .usual_timeout_seconds = 600,
                                  .gpu_use =
                                      [](const Kernel& kernel) {
                                        return kernel.timing.reads_output ? GpuUse::optional
                                                                          : GpuUse::required;
                                      },
                                  .make = make_command_target};
  return type;
}

void check_templates(const Candidate& candidate, Scope scope) {
  scope.set_all(candidate.parameters);
  scope.set(build_folder_name, std::string());
  const CommandSpec& spec = candidate.implementation->command;
  for (const auto* words : {&spec.build, &spec.check, &spec.command}) fill_in(*words, scope);
  variables_of(spec, scope);
}

CommandTarget::CommandTarget(const TargetOptions& options, CommandTiming timing, TimeLedger& ledger)
    : options_(options), timing_(std::move(timing)), ledger_(&ledger), random_(options.seed) {
  try {
    device_ = query_gpu(options.environment);
  } catch (const Error&) {
    if (!timing_.reads_output) throw;
    device_ = host_device_info();
  }
  if (!timing_.reads_output && !options.in_foreground)
    injector_.emplace(
        TraceOptions{timing_.pattern, timing_.skip, options.cache == CacheMode::cold});
}

Environment CommandTarget::environment() const {
  constexpr double cupti_tick_us = 0.032;
  return {.target = command_target_type().name,
          .device = device_.name,
          .timer = injector_ ? "cupti" : "output",
          .cache = name_of(injector_ ? options_.cache : CacheMode::warm),
          .tick_us = injector_ ? cupti_tick_us : 0,
          .driver = device_.driver,
          .facts = device_.facts.bindings()};
}

// Covers the files that the commands name. What those files read in turn cannot be known.
std::string CommandTarget::source_digest(const Kernel& kernel) {
  return sources_.digest(kernel.named_files);
}

Observations CommandTarget::take_observations() {
  const std::set<std::string> warnings = std::exchange(warnings_, {});
  return {{warnings.begin(), warnings.end()}};
}

void CommandTarget::expect(const Kernel& kernel, const Shape& shape,
                           std::span<const Candidate> candidates) {
  const Scope scope = program_scope(kernel, shape, facts(), options_.seed);
  for (const Candidate& candidate : candidates) check_templates(candidate, scope);
}

Preparation CommandTarget::prepare(const Kernel& /*kernel*/, const Shape& shape) {
  shape_ = shape;
  return {};
}

CommandTarget::Commands CommandTarget::commands_of(const Candidate& candidate) {
  const CommandSpec& spec = candidate.implementation->command;
  const fs::path folder = fs::canonical(candidate.implementation->program.folder / ".");
  Scope scope = program_scope(*candidate.kernel, shape_, facts(), options_.seed);
  scope.set_all(candidate.parameters);
  scope.set(build_folder_name, std::string());
  Digest key;
  key.add(folder.native());
  for (const std::string& word : fill_in(spec.build, scope)) key.add(word);
  const fs::path own_folder = fs::absolute(build_folders_.path() / key.hex());
  scope.set(build_folder_name, own_folder.string());

  Strings variables = variables_of(spec, scope);
  variables.insert(variables.begin(), options_.environment.begin(), options_.environment.end());
  return {{fill_in(spec.build, scope), folder},
          {fill_in(spec.check, scope), folder, variables},
          {fill_in(spec.command, scope), folder, variables},
          key.hex(),
          reads_build_folder(spec.build) ? own_folder : folder};
}

Outcome CommandTarget::run(const Commands& commands, SourceFiles::Step step,
                           const LineReader& read_line, std::string* last_output) {
  const auto& [command, role, failure] =
      step == SourceFiles::Step::build
          ? std::tuple(commands.build, "the build", Status::compile_error)
      : step == SourceFiles::Step::check
          ? std::tuple(commands.check, "the check", Status::wrong)
          : std::tuple(injector_ ? injector_->traced(commands.run) : commands.run, "the command",
                       Status::crash);
  const double limit_seconds =
      step == SourceFiles::Step::build ? build_limit_seconds : options_.launch_limit_seconds;
  const SourceFiles::Watch watch(sources_, step, {&commands.build, &commands.check, &commands.run});
  const SupervisedRun result = options_.in_foreground
                                   ? run_supervised_in_foreground(command)
                                   : run_supervised(command, limit_seconds, read_line);
  if (!result.leftovers.empty()) warnings_.insert(fmt::format("{} {}", role, result.leftovers));
  if (last_output != nullptr) *last_output = result.last_output;
  if (result.ending.succeeded()) return {};
  const std::string program = fs::path(command.arguments[0]).filename();
  if (result.timed_out) {
    return {Status::timeout,
            fmt::format("{} was still running after {} s; if it is only slow, raise --timeout",
                        program, limit_seconds)};
  }
  if (result.ending.exit_code == 127 && trim(result.last_output).empty())
    return {Status::launch_error, program + " cannot be started; paths are relative to the config"};
  return {failure,
          std::string(trim(fmt::format("{} ended with {}\n{}", role, result.ending.describe(),
                                       last_lines(result.last_output))))};
}

// A build in place is done again whenever another has taken its place.
Outcome CommandTarget::build(const Commands& commands) {
  if (commands.build.arguments.empty() || builds_[commands.built_in] == commands.build_key)
    return {};
  if (failed_builds_.contains(commands.build_key)) return failed_builds_[commands.build_key];
  const auto phase = ledger_->phase("building");
  fs::create_directories(commands.built_in);
  Outcome outcome = run(commands, SourceFiles::Step::build);
  builds_[commands.built_in] = outcome.ok() ? commands.build_key : "";
  if (!outcome.ok()) failed_builds_[commands.build_key] = outcome;
  return outcome;
}

Outcome CommandTarget::build_and_check(const Commands& commands) {
  Outcome built = build(commands);
  if (!built.ok() || !options_.verify) return built;
  return run(commands, SourceFiles::Step::check);
}

std::vector<Verdict> CommandTarget::verify(std::span<const Candidate> candidates) {
  const auto phase = ledger_->phase("verifying");
  std::vector<Verdict> verdicts;
  for (const Candidate& candidate : candidates)
    verdicts.push_back({build_and_check(commands_of(candidate))});
  return verdicts;
}

Verdict CommandTarget::launch_once(const Candidate& candidate) {
  const Commands commands = commands_of(candidate);
  const Outcome checked = build_and_check(commands);
  return {checked.ok() ? run(commands, SourceFiles::Step::command) : checked};
}

void CommandTarget::time_one_run(VariantRuns& runs) {
  const Commands commands = commands_of(*runs.candidate);
  if (runs.outcome = build(commands); !runs.outcome.ok()) return;
  FigureReader figures(runs.candidate->kernel->timing);
  LineReader read_line;
  if (!injector_) read_line = [&](const std::string& line) { figures.read(line); };
  std::string output;
  runs.outcome = run(commands, SourceFiles::Step::command, read_line, &output);
  if (!runs.outcome.ok()) return;
  CommandTime time;
  if (injector_) {
    const Trace trace = injector_->read();
    time = time_from_trace(trace);
    warnings_.insert(trace.problems.begin(), trace.problems.end());
    for (const TracedKernel& kernel : trace.kernels) {
      if (kernel.in_graphs > 0 && options_.cache == CacheMode::cold)
        warnings_.emplace(
            "L2 is not flushed for launches inside CUDA graphs; --cache warm says so in the "
            "results");
    }
  } else {
    time = figures.time();
  }
  if (time.problem.empty()) {
    runs.times.push_back(time);
  } else {
    runs.outcome = {Status::launch_error,
                    std::string(trim(time.problem + "\n" + last_lines(output)))};
  }
}

std::vector<Samples> CommandTarget::sample(std::span<const SampleOrder> orders) {
  const auto phase = ledger_->phase("timing");
  std::vector<std::size_t> counts;
  std::vector<VariantRuns> round;
  for (const SampleOrder& order : orders) {
    counts.push_back(order.count);
    round.push_back({order.candidate});
  }
  for (const std::size_t turn : interleave(counts, random_)) {
    if (round[turn].outcome.ok()) time_one_run(round[turn]);
  }
  return counts_[describe(shape_)].samples_of(round, warnings_);
}

}  // namespace ksweep
