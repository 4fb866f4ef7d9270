#include "targets/native/native_target.hpp"

#include <algorithm>
#include <csignal>
#include <thread>

#include "compile/cuda/cuda_compiler.hpp"
#include "compile/host_compiler.hpp"
#include "device/architectures.hpp"
#include "device/cuda/cuda_device.hpp"
#include "device/nvml/nvml_monitor.hpp"
#include "model/plan_buffers.hpp"
#include "results/import/tensors.hpp"
#include "stats/interleave.hpp"
#include "support/digest.hpp"
#include "targets/native/ceilings.hpp"
#include "targets/native/certify.hpp"
#include "targets/native/counting.hpp"
#include "targets/native/run_programs.hpp"
#include "targets/native/sanitizer.hpp"

namespace ksweep {
namespace {

// A CPU takes longer over everything, the checks included.
constexpr double host_time_factor = 10;

class WorkerMonitor : public GpuMonitor {
 public:
  explicit WorkerMonitor(Session& session) : session_(&session) {}

  std::vector<GpuReading> take_readings() override {
    return session_->call_without_shape({Request::Kind::readings}).readings;
  }

 private:
  Session* session_;
};

}  // namespace

NativeTarget::NativeTarget(DeviceKind kind, const TargetOptions& options, TimeLedger& ledger,
                           const NativeTarget* sibling)
    : kind_(kind),
      options_(options),
      ledger_(&ledger),
      cache_(sibling != nullptr
                 ? sibling->cache_
                 : std::make_shared<CompileCache>(CompileCache::default_folder(),
                                                  CompileCache::default_cap_bytes())),
      session_(kind, options, ledger),
      random_(options.seed) {
  const auto phase = ledger.phase("starting the device");
  const bool is_cuda = kind == DeviceKind::cuda;
  if (can_be_sanitized() && options.sanitize != Sanitize::off) sanitizer_ = find_sanitizer();
  if (can_be_sanitized() && options.sanitize == Sanitize::on && sanitizer_.empty()) {
    throw MachineError(
        "--sanitize on: compute-sanitizer is not installed; install it with the CUDA toolkit, or "
        "put it on the PATH");
  }
  if (sibling != nullptr) {
    compiler_ = sibling->compiler_;
    builder_ = sibling->builder_;
  } else {
    compiler_ =
        is_cuda ? make_cuda_compiler(full_architecture_name(facts().arch)) : make_host_compiler();
    builder_ = std::make_shared<Builder>(*compiler_, *cache_, options.compile_jobs);
  }
  input_sets_.emplace(options, *builder_, session_, ledger);
  if (is_cuda) {
    session_.set_support(
        builder_->request({cuda_support_source()}, {"ksweep::ksweep_7c1f9a52_tasks"}));
    // So that the probes are built by the time they are needed.
    if (!load_ceilings(ceilings_file(cache_->root(), session_.device(), options_.timer)))
      CeilingProbes::request(*builder_);
    builder_->start();
  }
  if (kind == DeviceKind::scripted) ledger.simulate_clock();
  if (kind != DeviceKind::host) watch_for_noise();
}

void NativeTarget::watch_for_noise() {
  const auto keep_busy = [this] {
    const auto warming = ledger_->phase("waiting for clocks");
    session_.call_without_shape({Request::Kind::keep_busy});
  };
  const auto rest = [this] {
    const auto resting = ledger_->phase("waiting for clocks");
    if (kind_ == DeviceKind::cuda) std::this_thread::sleep_for(std::chrono::milliseconds(25));
  };
  noise_guard_.emplace(kind_ == DeviceKind::cuda ? make_nvml_monitor(session_.device().bus_id)
                                                 : std::make_unique<WorkerMonitor>(session_),
                       NoiseGuard::Actions{keep_busy, rest});
}

Environment NativeTarget::environment() const {
  return {.target = kind_ == DeviceKind::cuda ? "cuda" : "host",
          .device = session_.device().name,
          .timer = name_of(options_.timer),
          .cache = name_of(options_.cache),
          .tick_us = session_.tick_us(),
          .driver = session_.device().driver,
          .facts = facts().bindings(),
          .peak_gb_per_s = session_.device().peak_gb_per_s,
          .peak_fp32_tflop_per_s = session_.device().peak_fp32_tflop_per_s};
}

Environment NativeTarget::environment_for(const Kernel& kernel) const {
  std::set<std::string> names;
  for (const Program* program : all_programs(kernel)) {
    const Strings own =
        program->python ? program->python->versions : Strings{compiler_->name_for(program->kind)};
    names.insert(own.begin(), own.end());
  }
  Environment own = environment();
  own.compiler = join({names.begin(), names.end()});
  return own;
}

std::string NativeTarget::source_digest(const Kernel& kernel) {
  Digest digest;
  for (const Program* program : all_programs(kernel)) {
    const auto& python = program->python;
    digest.add(python ? python->digest : builder_->scan(source_of(*program)).user_digest);
    if (python) python_files_[python->digest] = python->files;
  }
  for (const TensorFile* file : tensor_files(kernel)) digest.add(tensor_digest(*file));
  return digest.hex();
}

Strings NativeTarget::build_warnings() const {
  Strings warnings = builder_->warnings();
  // A worker that replaces another imports them again.
  if (std::any_of(python_files_.begin(), python_files_.end(),
                  [](const auto& one) { return digest_of_files(one.second) != one.first; }))
    warnings.emplace_back("a Python file changed during the run; variants may mix versions");
  return warnings;
}

void NativeTarget::expect(const Kernel& kernel, const Shape& shape,
                          std::span<const Candidate> candidates) {
  input_sets_->expect(kernel, shape, candidates);
}

Preparation NativeTarget::prepare(const Kernel& kernel, const Shape& shape) {
  if (options_.in_foreground) {
    builder_->wait_until_idle();
    // A kernel that hangs would never let this process look at a remembered signal.
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, SIG_DFL);
  }
  session_.use_for_counting(false);
  verified_.clear();
  input_sets_->begin(shape, {.seed = options_.seed,
                             .with_reference = options_.verify,
                             .cache = options_.cache,
                             .reuses_memory = options_.reuses_memory || kind_ == DeviceKind::cuda});
  const InputSet& inputs = input_sets_->inputs_for(kernel, kernel.layout);
  return {inputs.skipped, input_sets_->take_warnings(), inputs.yields};
}

// On the host, a first call pays for page faults, and one sample of a CPU says too little.
Screening NativeTarget::screening() const {
  if (kind_ == DeviceKind::host) return Screening::none;
  if (options_.cache == CacheMode::layer) return Screening::estimate;
  return options_.cache == CacheMode::cold || options_.cache == CacheMode::memset
             ? Screening::sample
             : Screening::none;
}

std::vector<Verdict> NativeTarget::verify(std::span<const Candidate> candidates) {
  return verify(candidates, Request::Kind::verify);
}

std::vector<Verdict> NativeTarget::screen(std::span<const Candidate> candidates) {
  return verify(candidates, Request::Kind::screen);
}

void NativeTarget::run_verifying(Request::Kind kind, std::vector<PendingProgram> programs) {
  const auto run = [&] {
    // A retake after throttling must not hide a failure.
    std::erase_if(programs, [](const PendingProgram& one) { return !one.outcome->ok(); });
    run_programs(session_, {kind}, programs);
  };
  kind == Request::Kind::screen ? noise_guard_->guard(programs.size(), run) : run();
}

std::vector<Verdict> NativeTarget::verify(std::span<const Candidate> candidates,
                                          Request::Kind kind) {
  const auto phase = ledger_->phase("verifying");
  std::vector<Draft> drafts;
  std::vector<Draft*> waiting;
  drafts.reserve(candidates.size());
  std::vector<double> times(candidates.size(), void_sample);
  for (const Candidate& candidate : candidates)
    waiting.push_back(&drafts.emplace_back(input_sets_->draft(candidate)));
  builder_->start();

  // Whatever is built is verified while the rest compiles.
  while (!waiting.empty()) {
    input_sets_->complete(*waiting.front());
    const auto unbuilt = std::stable_partition(
        waiting.begin() + 1, waiting.end(), [](const Draft* draft) { return draft->is_built(); });
    std::vector<PendingProgram> built;
    for (auto draft = waiting.begin(); draft != unbuilt; ++draft) {
      if (draft != waiting.begin()) input_sets_->complete(**draft);
      if ((*draft)->outcome.ok())
        built.push_back({.plan = &(*draft)->plan,
                         .outcome = &(*draft)->outcome,
                         .time_us = &times[*draft - drafts.data()]});
    }
    run_verifying(kind, std::move(built));
    waiting.erase(waiting.begin(), unbuilt);
  }

  std::vector<Verdict> verdicts;
  for (std::size_t i = 0; i < drafts.size(); ++i) {
    Verdict& verdict = verdicts.emplace_back(Verdict{drafts[i].outcome, drafts[i].builds});
    for (BuildRecord& build : verdict.builds)
      build.implementation = candidates[i].implementation->name;
    if (!verdict.outcome.ok()) continue;
    if (times[i] > 0) {
      verdict.screen_us = times[i];
      ledger_->advance(times[i] / 1e6);
    }
    for (const LaunchPlan& launch : drafts[i].plan.launches) {
      if (kind_ == DeviceKind::cuda && !launch.is_launcher)
        verdict.launches.push_back(launch.geometry);
    }
    verified_[{candidates[i].kernel, candidates[i].id}] = std::move(drafts[i].plan);
  }
  return verdicts;
}

Reply NativeTarget::take_times(const Request& request) {
  Reply reply;
  const auto take = [&] {
    // A retake after throttling must not hide a failure.
    if (has_failure(reply.outcomes)) return;
    reply = session_.call(request);
    warnings_.insert(warnings_.end(), reply.warnings.begin(), reply.warnings.end());
  };
  noise_guard_ ? noise_guard_->guard(request.order.size(), take) : take();
  return reply;
}

Observations NativeTarget::take_observations() {
  Observations seen{input_sets_->take_warnings()};
  for (std::string& warning : std::exchange(warnings_, {}))
    seen.warnings.push_back(std::move(warning));
  if (noise_guard_) seen.noise = noise_guard_->take_record(seen.warnings);
  return seen;
}

std::vector<Samples> NativeTarget::sample(std::span<const SampleOrder> orders) {
  if (kind_ == DeviceKind::host) {
    // Compilers would compete with the kernel for cores and cache.
    const auto phase = ledger_->phase("waiting for the compiler");
    builder_->wait_until_idle();
  }
  const auto phase = ledger_->phase("timing");
  std::vector<Samples> samples(orders.size());
  while (true) {
    Request request{Request::Kind::sample};
    std::vector<Samples*> owners;
    std::vector<std::size_t> counts;
    for (std::size_t i = 0; i < orders.size(); ++i) {
      if (!samples[i].outcome.ok()) continue;
      request.programs.push_back(
          verified_.at({orders[i].candidate->kernel, orders[i].candidate->id}));
      owners.push_back(&samples[i]);
      counts.push_back(orders[i].count);
    }
    if (owners.empty()) return samples;
    request.order = interleave(counts, random_);
    try {
      const Reply reply = take_times(request);
      for (std::size_t i = 0; i < owners.size(); ++i) {
        const auto& [status, detail] = reply.outcomes[i];
        if (status != Status::ok)
          owners[i]->outcome = {status, fmt::format("{}: {}", while_timed_words, detail)};
      }
      if (has_failure(reply.outcomes)) continue;
      const std::vector<double>& times = reply.times_us;
      for (std::size_t turn = 0; turn < times.size(); ++turn) {
        Samples& owner = *owners[request.order[turn]];
        if (times[turn] > 0) {
          owner.times_us.push_back(times[turn]);
          ledger_->advance(times[turn] / 1e6);
        } else {
          ++owner.voided;
        }
      }
      return samples;
    } catch (const WorkerLost& lost) {
      owners.at(lost.program_index)->outcome = lost.outcome;
    }
  }
}

Verdict NativeTarget::launch_once(const Candidate& candidate) {
  Draft draft = input_sets_->draft(candidate);
  input_sets_->complete(draft);
  Verdict verdict{draft.outcome, draft.builds};
  if (!verdict.outcome.ok()) return verdict;
  for (const LaunchPlan& launch : draft.plan.launches) verdict.launches.push_back(launch.geometry);
  try {
    verdict.outcome =
        session_.call({.kind = Request::Kind::launch_once, .programs = {draft.plan}}).outcomes[0];
  } catch (const WorkerLost& lost) {
    verdict.outcome = lost.outcome;
  }
  return verdict;
}

// Tests put a stand-in for the tool around the scripted device.
bool NativeTarget::can_be_sanitized() const {
  return options_.verify && (kind_ == DeviceKind::cuda ||
                             (kind_ == DeviceKind::scripted && options_.sanitize == Sanitize::on));
}

std::optional<CertificationSummary> NativeTarget::certification() const {
  if (!options_.verify) return std::nullopt;
  if (!can_be_sanitized()) return CertificationSummary();
  return CertificationSummary{options_.sanitize == Sanitize::off ? "off"
                              : sanitizer_.empty()               ? "not installed"
                                                                 : "ran"};
}

std::vector<Certificate> NativeTarget::certify(const Shape& shape,
                                               std::span<const CertifyOrder> orders) {
  const auto phase = ledger_->phase("certifying");
  verified_.clear();
  std::vector<CertifyOrder> own(orders.begin(), orders.end());
  for (CertifyOrder& order : own) {
    if (kind_ != DeviceKind::cuda && !order.is_thorough) order.seconds *= host_time_factor;
  }
  return certify_programs(*input_sets_, session_, shape, options_.seed, own);
}

std::vector<Certificate> NativeTarget::sanitize(std::span<const SanitizeOrder> orders,
                                                std::span<const SanitizeOrder> spare) {
  const auto phase = ledger_->phase("sanitizing");
  Sanitizer sanitizer(sanitizer_, kind_, options_, *builder_, *cache_, session_);
  std::vector<Certificate> verdicts = sanitizer.run(orders, spare);
  // The monitor has taken the sanitizer's processes for other users of the GPU.
  if (sanitizer.has_started()) watch_for_noise();
  return verdicts;
}

std::optional<Ceilings> NativeTarget::ceilings() {
  if (kind_ != DeviceKind::cuda) return std::nullopt;
  const fs::path file = ceilings_file(cache_->root(), session_.device(), options_.timer);
  if (const auto known = load_ceilings(file)) return known;
  const auto phase = ledger_->phase("measuring the ceilings");
  Ceilings measured;
  CeilingProbes probes(*builder_, session_);
  noise_guard_->guard(1, [&] { measured = probes.measure(); });
  // A GPU that is shared or throttled now would spoil every later run's shares.
  const auto noise = take_observations().noise;
  if (!noise || (noise->other_processes == 0 && noise->throttled_samples == 0))
    store_ceilings(file, measured);
  return measured;
}

Counted NativeTarget::count(std::span<const CountOrder> orders, const Strings& words) {
  if (kind_ == DeviceKind::host) return Target::count(orders, words);
  const auto phase = ledger_->phase("counting");
  session_.use_for_counting(true);
  return count_programs(*input_sets_, session_, {options_.seed, false, options_.cache}, orders,
                        words);
}

}  // namespace ksweep
