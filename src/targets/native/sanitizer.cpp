#include "targets/native/sanitizer.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

#include "compile/cuda/toolkit.hpp"
#include "model/plan_buffers.hpp"
#include "results/import/tensors.hpp"
#include "support/digest.hpp"
#include "support/printable.hpp"
#include "support/process.hpp"
#include "support/programs.hpp"
#include "support/signals.hpp"
#include "targets/native/sanitizer_log.hpp"
#include "targets/native/sanitizer_process.hpp"

namespace ksweep {
namespace {

constexpr double most_seconds = 60;
constexpr double most_seconds_with_spares = 4.5;
constexpr double most_seconds_for_a_spare = 0.5;

// Racecheck's time goes to the CPU, so several processes share the work.
constexpr std::size_t most_processes = 5;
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
  return find_program("compute-sanitizer", {}, {find_nvcc().parent_path()});
}

// One tool's jobs, which its processes take in turn.
struct Sanitizer::Queue {
  SanitizerTool tool;
  double spare_seconds;
  std::vector<Job*> jobs{};
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> is_over = false;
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
  for (const TensorFile* file : tensor_files(kernel)) {
    if (!tensor_digests_.contains(file)) tensor_digests_[file] = tensor_digest(*file);
    key.add(tensor_digests_[file]);
  }
  const Scope scope = program_scope(kernel, order.shape, device.facts, options_.seed);
  const auto add_builds = [&](const Program& program, const Bindings& parameters,
                              std::set<std::string>& symbols) {
    const Draft draft = planner_.draft(kernel, program, scope, parameters);
    builder_->start();
    if (program.python) key.add(program.python->digest).add(join(program.python->versions));
    for (const BuildTicket& ticket : draft.tickets) {
      const Build& build = wait_for(ticket);
      if (build.module) key.add(build.module->digest);
      symbols.insert(build.symbol);
    }
  };
  add_builds(candidate.implementation->program, candidate.parameters, variant_symbols_);
  for (const Program* program : trusted_programs(kernel, true))
    add_builds(*program, {}, trusted_symbols_);

  Job job{&order, key.hex(), inputs_of(order), is_spare};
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

void Sanitizer::work(Queue& queue, const std::function<void()>& before_launching) {
  const TemporaryFolder folder;
  const fs::path log = folder.path() / "log";
  TargetOptions options = options_;
  options.wrapper = command(queue.tool, log);
  if (options.timer == Timer::cupti) options.timer = Timer::events;
  try {
    SanitizerProcess process(kind_, options, *builder_, session_->support(), log);
    process.plan(*queue.jobs[0]->order);
    before_launching();
    double slowest = 0;
    for (std::size_t at = queue.next++; at < queue.jobs.size(); at = queue.next++) {
      Job& job = *queue.jobs[at];
      if (since_start_.seconds() > (job.is_spare ? queue.spare_seconds : most_seconds)) break;
      if (job.is_spare && slowest > most_seconds_for_a_spare) break;
      process.plan(*job.order);
      const Stopwatch launching;
      job.verdict = process.judge(*job.order);
      slowest = std::max(slowest, launching.seconds());
      // A lack of memory passes, and so is no verdict to keep.
      if (!job.verdict->warnings.empty() &&
          job.verdict->warnings[0].find("of memory") != std::string::npos)
        continue;
      cache_->store_record(job.key, verdict_record(*job.verdict));
    }
    queue.is_over = true;
  } catch (const std::exception& error) {
    queue.is_over = true;
    const std::lock_guard lock(mutex_);
    problem_ = tool_failure_in(try_read_file(log).value_or("")).value_or(error.what());
  }
}

std::size_t Sanitizer::processes_that_fit(const std::deque<Job>& jobs) const {
  // The buffers, two copies for verification, and the tool's own records of them.
  constexpr double copies = 5;
  constexpr double bytes_for_a_context = 1 << 30;
  const DeviceInfo& device = session_->device();
  double most_bytes = 0;
  for (const Job& job : jobs) {
    const Kernel& kernel = *job.order->candidate.kernel;
    if (!job.verdict)
      most_bytes = std::max(most_bytes, buffer_bytes(kernel, job.order->shape, device.facts));
  }
  return static_cast<std::size_t>(static_cast<double>(device.memory_bytes) /
                                  (copies * most_bytes + bytes_for_a_context));
}

void Sanitizer::work_in_parallel(std::deque<Job>& jobs, std::size_t processes) {
  Queue memcheck{SanitizerTool::memcheck, most_seconds_with_spares / 2};
  Queue racecheck{SanitizerTool::racecheck, most_seconds_with_spares};
  for (Job& job : jobs) {
    if (!job.verdict)
      (job.order->tool == SanitizerTool::memcheck ? memcheck : racecheck).jobs.push_back(&job);
  }
  for (Queue* queue : {&memcheck, &racecheck}) {
    std::stable_sort(queue->jobs.begin(), queue->jobs.end(), [](const Job* a, const Job* b) {
      return std::tie(a->is_spare, a->inputs) < std::tie(b->is_spare, b->inputs);
    });
  }
  // Memcheck waits for the GPU so often that sharing it would make it many times slower. So the
  // others only start up meanwhile.
  const auto await_memcheck = [&] {
    while (!memcheck.jobs.empty() && !memcheck.is_over)
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
  };
  std::vector<std::jthread> threads;
  if (!memcheck.jobs.empty()) threads.emplace_back([&] { work(memcheck, [] {}); });
  if (processes < 2) threads.clear();
  const std::size_t wanted =
      (racecheck.jobs.size() + least_jobs_per_process - 1) / least_jobs_per_process;
  for (std::size_t i = 0; i < std::min(wanted, std::max<std::size_t>(processes, 2) - 1); ++i)
    threads.emplace_back([&] { work(racecheck, await_memcheck); });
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
    has_started_ = true;
    session_->forget_worker();
    for (const SanitizeOrder& order : spare) jobs.push_back(job_for(order, true));
    work_in_parallel(jobs, std::min({processes_that_fit(jobs),
                                     std::size_t{options_.compile_jobs} + 1, most_processes}));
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
