#include "targets/native/sanitizer.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "compile/cuda/toolkit.hpp"
#include "support/digest.hpp"
#include "support/printable.hpp"
#include "support/process.hpp"
#include "support/signals.hpp"
#include "targets/native/sanitizer_log.hpp"

namespace ksweep {
namespace {

constexpr double most_seconds = 60;
constexpr double most_seconds_with_spares = 4.5;
constexpr double most_seconds_for_a_spare = 0.5;

// Racecheck's time goes to the CPU, so several processes share the work.
constexpr std::size_t most_processes_per_tool = 6;
constexpr std::size_t least_jobs_per_process = 4;

// A letter for the kind of verdict, then its text.
std::string verdict_record(const Certificate& verdict) {
  if (!verdict.outcome.ok()) return "w" + verdict.outcome.detail;
  if (verdict.warnings.empty()) return "o";
  return (verdict.has_hazard ? "h" : "n") + verdict.warnings[0];
}

Certificate read_verdict(const std::string& record) {
  if (record.starts_with('w')) return {{Status::wrong, record.substr(1)}};
  if (record.starts_with('o')) return {};
  return {.warnings = {record.substr(1)}, .has_hazard = record.starts_with('h')};
}

}  // namespace

fs::path find_sanitizer() {
  Strings folders = split(environment_variable("PATH").value_or(""), ':');
  folders.push_back(find_nvcc().parent_path());
  for (const fs::path folder : folders) {
    const fs::path program = folder / "compute-sanitizer";
    if (!folder.empty() && access(program.c_str(), X_OK) == 0) return fs::canonical(program);
  }
  return {};
}

// One tool's jobs, which its processes take in turn.
struct Sanitizer::Queue {
  SanitizerTool tool;
  std::vector<Job*> jobs{};
  std::atomic<std::size_t> next = 0;
};

Sanitizer::Sanitizer(fs::path program, DeviceKind kind, const TargetOptions& options,
                     Builder& builder, CompileCache& cache, Session& session)
    : program_(std::move(program)),
      kind_(kind),
      options_(options),
      builder_(&builder),
      cache_(&cache),
      session_(&session),
      planner_(builder, session.device()) {}

Sanitizer::Job Sanitizer::job_for(const SanitizeOrder& order, bool is_spare) {
  const Candidate& candidate = order.candidate;
  const Kernel& kernel = *candidate.kernel;
  const DeviceInfo& device = session_->device();
  Digest key;
  key.add(KSWEEP_VERSION)
      .add(program_.native())
      .add(name_of(order.tool))
      .add(device.name)
      .add(device.driver);
  key.add(std::to_string(fs::last_write_time(program_).time_since_epoch().count()));
  key.add(kernel.config_digest).add(describe(order.shape)).add(key_of(name_of(candidate)));
  key.add(std::to_string(options_.launch_limit_seconds));
  const Scope scope = program_scope(kernel, order.shape, device.facts, options_.seed);
  const auto add_builds = [&](const Program& program, const Bindings& parameters,
                              std::set<std::string>& symbols) {
    const Draft draft = planner_.draft(kernel, program, scope, parameters);
    builder_->start();
    for (const BuildTicket& ticket : draft.tickets) {
      const Build& build = wait_for(ticket);
      if (build.module) key.add(build.module->digest);
      symbols.insert(build.symbol);
    }
  };
  add_builds(candidate.implementation->program, candidate.parameters, variant_symbols_);
  for (const Program* program : trusted_programs(kernel, true))
    add_builds(*program, {}, trusted_symbols_);

  Job job{&order, key.hex(), is_spare};
  if (const auto record = cache_->find_record(job.key)) job.verdict = read_verdict(*record);
  return job;
}

Strings Sanitizer::command(SanitizerTool tool, const fs::path& log) const {
  Strings words = {program_, "--tool", name_of(tool), "--log-file", log, "--show-backtrace", "no"};
  if (tool == SanitizerTool::memcheck) {
    // Without padding, a read past one buffer can land in the next.
    words.insert(words.end(), {"--report-api-errors", "no", "--padding", "4096"});
  } else {
    words.insert(words.end(), {"--print-limit", "0"});
  }
  // Watching the reference, the generators and ksweep's own kernels would take most of the time.
  words.insert(words.end(), {"--kernel-name-exclude", std::string("kns=") + own_kernel_prefix});
  for (const std::string& symbol : trusted_symbols_) {
    if (!symbol.empty() && !variant_symbols_.contains(symbol))
      words.insert(words.end(), {"--kernel-name-exclude", "kne=" + symbol});
  }
  return words;
}

void Sanitizer::work(Queue& queue) {
  const TemporaryFolder folder;
  const fs::path log = folder.path() / "log";
  const auto logged = [&] { return try_read_file(log).value_or(""); };
  TargetOptions options = options_;
  options.wrapper = command(queue.tool, log);
  if (options.timer == Timer::cupti) options.timer = Timer::events;
  try {
    TimeLedger ledger;
    Session session(kind_, options, ledger);
    session.set_support(session_->support());
    InputSets input_sets(options, *builder_, session, ledger);
    std::optional<Shape> shape;
    double slowest = 0;
    for (std::size_t at = queue.next++; at < queue.jobs.size(); at = queue.next++) {
      Job& job = *queue.jobs[at];
      if (since_start_.seconds() > (job.is_spare ? most_seconds_with_spares : most_seconds)) return;
      if (job.is_spare && slowest > most_seconds_for_a_spare) return;
      if (std::exchange(shape, job.order->shape) != job.order->shape)
        input_sets.begin(*shape, {.seed = options.seed});
      Draft draft = input_sets.draft(job.order->candidate);
      input_sets.complete(draft);
      if (!draft.outcome.ok()) throw MachineError("{}", draft.outcome.detail);

      const std::size_t seen = logged().size();
      const Stopwatch launching;
      Outcome outcome;
      try {
        outcome = session.call({.kind = Request::Kind::launch_once, .programs = {draft.plan}})
                      .outcomes[0];
      } catch (const WorkerLost& lost) {
        outcome = lost.outcome;
      }
      slowest = std::max(slowest, launching.seconds());
      const std::string text = logged();
      job.verdict =
          sanitizer_verdict(queue.tool, outcome, text.substr(std::min(seen, text.size())));
      cache_->store_record(job.key, verdict_record(*job.verdict));
      // The tool prints only so many errors, and reports a race in one function only once.
      if (!outcome.ok() || !job.verdict->outcome.ok() || job.verdict->has_hazard) {
        session.forget_worker();
        shape.reset();
      }
    }
  } catch (const std::exception& error) {
    const Certificate own = sanitizer_verdict(queue.tool, {Status::crash, error.what()}, logged());
    const std::lock_guard lock(mutex_);
    problem_ = own.warnings.empty() ? error.what()
                                    : own.warnings[0].substr(own.warnings[0].find(": ") + 2);
  }
}

void Sanitizer::work_in_parallel(std::deque<Job>& jobs, std::size_t most_processes) {
  std::array<Queue, 2> queues = {{{SanitizerTool::memcheck}, {SanitizerTool::racecheck}}};
  for (Job& job : jobs) {
    if (!job.verdict) queues.at(static_cast<std::size_t>(job.order->tool)).jobs.push_back(&job);
  }
  std::vector<std::jthread> threads;
  for (Queue& queue : queues) {
    if (queue.jobs.empty()) continue;
    const std::size_t per_process =
        least_jobs_per_process * (queue.tool == SanitizerTool::memcheck ? 64 : 1);
    const std::size_t processes =
        std::clamp<std::size_t>(queue.jobs.size() / per_process, 1, most_processes);
    for (std::size_t i = 0; i < processes; ++i) threads.emplace_back([&] { work(queue); });
    if (most_processes == 1) threads.clear();
  }
}

std::vector<Certificate> Sanitizer::run(std::span<const SanitizeOrder> orders,
                                        std::span<const SanitizeOrder> spare) {
  std::deque<Job> jobs;
  for (const SanitizeOrder& order : orders) jobs.push_back(job_for(order, false));
  const auto lacks_verdicts = [&] {
    return std::any_of(jobs.begin(), jobs.end(),
                       [](const Job& job) { return !job.verdict && !job.is_spare; });
  };
  if (lacks_verdicts()) {
    session_->forget_worker();
    for (const SanitizeOrder& order : spare) jobs.push_back(job_for(order, true));
    work_in_parallel(
        jobs, std::clamp<std::size_t>(options_.compile_jobs / 2, 2, most_processes_per_tool));
    std::erase_if(jobs, [](const Job& job) { return job.is_spare; });
    // The GPU may lack the memory for several processes, or admit only one.
    if (lacks_verdicts() && !problem_.empty()) work_in_parallel(jobs, 1);
    throw_if_interrupted();
  }
  if (lacks_verdicts() && !problem_.empty() && options_.sanitize == Sanitize::on)
    throw MachineError(
        "--sanitize on: compute-sanitizer failed: {}; pass --sanitize off, and --resume", problem_);

  std::vector<Certificate> verdicts;
  for (const Job& job : jobs) {
    verdicts.push_back(job.verdict.value_or(not_sanitized(
        job.order->tool,
        problem_.empty() ? "its minute was over; run the sweep again for the rest" : problem_)));
  }
  return verdicts;
}

}  // namespace ksweep
