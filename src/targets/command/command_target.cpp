#include "targets/command/command_target.hpp"

#include "device/host/host_device.hpp"
#include "model/scopes.hpp"
#include "stats/interleave.hpp"
#include "support/digest.hpp"
#include "support/printable.hpp"
#include "targets/command/command_times.hpp"
#include "worker/client/worker.hpp"

namespace ksweep {
namespace {

constexpr double build_limit_seconds = 2 * 3600;

bool reads_build_folder(const std::vector<Template>& words) {
  const auto formulas = formulas_of(words);
  return std::any_of(formulas.begin(), formulas.end(),
                     [](const Formula* one) { return one->reads(build_folder_name); });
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
  constexpr std::uintmax_t most_bytes_read = 16 << 20;
  Digest digest;
  for (const Implementation& one : kernel.implementations) {
    for (const auto* words : {&one.command.build, &one.command.check, &one.command.command}) {
      for (const Template& word : *words) {
        // With a build step, the command's own program is a product.
        if (word.size() != 1 || (!one.command.build.empty() && words != &one.command.build))
          continue;
        const fs::path file = one.program.folder / std::get<std::string>(word[0]);
        std::error_code missing;
        if (fs::is_regular_file(file, missing) && fs::file_size(file, missing) <= most_bytes_read)
          digest.add(try_read_file(file).value_or(""));
      }
    }
  }
  return digest.hex();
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
  const fs::path folder = fs::absolute(candidate.implementation->program.folder / ".");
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

Outcome CommandTarget::run(const Command& command, Status failure, double limit_seconds,
                           std::string* output) const {
  CommandResult result;
  if (options_.in_foreground) {
    result.ending = run_in_foreground(command);
  } else {
    result = run_command(command, limit_seconds);
  }
  if (output != nullptr) *output = result.output;
  if (result.ending.succeeded()) return {};
  const std::string program = fs::path(command.arguments[0]).filename();
  if (result.timed_out) {
    return {Status::timeout,
            fmt::format("{} was still running after {} s; if it is only slow, raise --timeout",
                        program, limit_seconds)};
  }
  if (result.ending.exit_code == 127 && trim(result.output).empty())
    return {Status::launch_error, program + " cannot be started; paths are relative to the config"};
  const char* role = failure == Status::wrong           ? "the check"
                     : failure == Status::compile_error ? "the build"
                                                        : "the command";
  return {failure,
          std::string(trim(fmt::format("{} ended with {}\n{}", role, result.ending.describe(),
                                       last_lines(result.output))))};
}

// A build in place is done again whenever another has taken its place.
Outcome CommandTarget::build(const Commands& commands) {
  if (commands.build.arguments.empty() || builds_[commands.built_in] == commands.build_key)
    return {};
  if (failed_builds_.contains(commands.build_key)) return failed_builds_[commands.build_key];
  const auto phase = ledger_->phase("building");
  fs::create_directories(commands.built_in);
  Outcome outcome = run(commands.build, Status::compile_error, build_limit_seconds);
  builds_[commands.built_in] = outcome.ok() ? commands.build_key : "";
  if (!outcome.ok()) failed_builds_[commands.build_key] = outcome;
  return outcome;
}

Outcome CommandTarget::build_and_check(const Commands& commands) {
  Outcome built = build(commands);
  if (!built.ok() || !options_.verify) return built;
  return run(commands.check, Status::wrong, options_.launch_limit_seconds);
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
  return {checked.ok() ? run(commands.run, Status::crash, 0) : checked};
}

void CommandTarget::take_sample(const Candidate& candidate, Samples& samples) {
  const Commands commands = commands_of(candidate);
  std::string output;
  if (samples.outcome = build(commands); !samples.outcome.ok()) return;
  samples.outcome = run(injector_ ? injector_->traced(commands.run) : commands.run, Status::crash,
                        options_.launch_limit_seconds, &output);
  if (!samples.outcome.ok()) return;
  CommandTime time;
  if (injector_) {
    const Trace trace = injector_->read();
    time = time_from_trace(trace);
    warnings_.insert(warnings_.end(), trace.problems.begin(), trace.problems.end());
    for (const TracedKernel& kernel : trace.kernels) {
      if (kernel.in_graphs > 0 && options_.cache == CacheMode::cold)
        warnings_.emplace_back(
            "L2 is not flushed for launches inside CUDA graphs; --cache warm says so in the "
            "results");
    }
  } else {
    time = time_from_output(output, candidate.kernel->timing);
  }
  if (time.problem.empty()) {
    samples.times_us.push_back(time.time_us);
  } else {
    samples.outcome = {Status::launch_error,
                       std::string(trim(time.problem + "\n" + last_lines(output)))};
  }
}

std::vector<Samples> CommandTarget::sample(std::span<const SampleOrder> orders) {
  const auto phase = ledger_->phase("timing");
  std::vector<std::size_t> counts;
  for (const SampleOrder& order : orders) counts.push_back(order.count);
  std::vector<Samples> samples(orders.size());
  for (const std::size_t turn : interleave(counts, random_)) {
    if (samples[turn].outcome.ok()) take_sample(*orders[turn].candidate, samples[turn]);
  }
  return samples;
}

}  // namespace ksweep
