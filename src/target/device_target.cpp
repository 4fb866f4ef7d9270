#include "target/device_target.hpp"

#include <algorithm>
#include <thread>

#include "build/cuda/nvrtc_compiler.hpp"
#include "build/host_compiler.hpp"
#include "support/digest.hpp"
#include "target/cuda/cuda_device.hpp"
#include "target/npy.hpp"
#include "target/nvml_monitor.hpp"
#include "target/plan_buffers.hpp"

namespace ksweep {
namespace {

// Bounds the work that is done again when one variant takes the worker down.
constexpr std::size_t most_verified_at_once = 256;

// The programs that every variant depends on.
std::vector<const Program*> trusted_programs(const Kernel& kernel, bool verify) {
  std::vector<const Program*> programs;
  if (verify && kernel.reference) programs.push_back(&*kernel.reference);
  for (const Buffer& buffer : kernel.buffers) {
    if (buffer.fill.generator) programs.push_back(&*buffer.fill.generator);
  }
  return programs;
}

Scope scope_at(const Shape& shape, const DeviceFacts& facts, std::uint64_t seed) {
  Scope scope = shape_scope(shape, facts);
  scope.set("run.seed", static_cast<std::int64_t>(seed));
  return scope;
}

[[noreturn]] void refuse(const Program& program, const Shape& shape, const Outcome& outcome) {
  program.where.fail(
      "it fails{}{} with status {}; correct it, since every variant depends on it:\n{}",
      shape.empty() ? "" : " at ", describe(shape), name_of(outcome.status), outcome.detail);
}

// Spreads each order's samples evenly over the whole run, in random turns, so that drift falls on
// all alike.
std::vector<std::size_t> interleave(const std::vector<std::size_t>& counts,
                                    std::mt19937_64& random) {
  std::vector<std::pair<double, std::size_t>> turns;
  std::uniform_real_distribution<double> jitter;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    for (std::size_t k = 0; k < counts[i]; ++k) {
      turns.emplace_back((static_cast<double>(k) + jitter(random)) / static_cast<double>(counts[i]),
                         i);
    }
  }
  std::sort(turns.begin(), turns.end());
  std::vector<std::size_t> order;
  order.reserve(turns.size());
  for (const auto& turn : turns) order.push_back(turn.second);
  return order;
}

}  // namespace

DeviceTarget::DeviceTarget(const DeviceOptions& options, CompileCache& cache, TimeLedger& ledger)
    : options_(options), ledger_(&ledger), random_(options.seed) {
  const auto phase = ledger.phase("starting the device");
  device_ = worker_.emplace(options.target, options.timer, options.launch_limit_seconds).device();
  const bool is_cuda = options.target == TargetKind::cuda;
  compiler_ = is_cuda ? make_nvrtc_compiler(fmt::format("sm_{}", device_.facts.arch))
                      : make_host_compiler();
  builder_.emplace(*compiler_, cache, options.compile_jobs);
  planner_.emplace(*builder_, options.target, device_);
  if (is_cuda) {
    support_ = builder_->request({cuda_support_source()}, {"ksweep::ksweep_tasks"});
    builder_->start();
    const auto keep_busy = [this] {
      const auto warming = ledger_->phase("waiting for clocks");
      call_at_shape({Request::Kind::keep_busy});
    };
    const auto rest = [this] {
      const auto resting = ledger_->phase("waiting for clocks");
      std::this_thread::sleep_for(std::chrono::milliseconds(25));
    };
    noise_guard_.emplace(make_nvml_monitor(device_.bus_id), NoiseGuard::Actions{keep_busy, rest});
  }
}

Environment DeviceTarget::environment() const {
  return {.target = name_of(options_.target),
          .device = device_.name,
          .timer = name_of(options_.timer),
          .cache = name_of(options_.cache),
          .tick_us = tick_us_,
          .driver = device_.driver,
          .compiler = compiler_->name(),
          .facts = device_.facts.bindings(),
          .peak_gb_per_s = device_.peak_gb_per_s,
          .peak_fp32_tflop_per_s = device_.peak_fp32_tflop_per_s};
}

std::string DeviceTarget::source_digest(const Kernel& kernel) {
  std::vector<const Program*> programs = trusted_programs(kernel, true);
  for (const Implementation& one : kernel.implementations) programs.push_back(&one.program);
  Digest digest;
  for (const Program* program : programs)
    digest.add(builder_->scan(source_of(*program)).user_digest);
  for (const Buffer& buffer : kernel.buffers) {
    if (buffer.fill.kind == FillKind::file) digest.add(digest_of(read_npy_file(buffer.fill.file)));
  }
  return digest.hex();
}

std::optional<std::string> DeviceTarget::too_big(const std::vector<BufferPlan>& buffers) const {
  const double bytes = total_bytes(buffers);
  if (bytes <= static_cast<double>(device_.memory_bytes)) return std::nullopt;
  return fmt::format("its buffers need {} of memory, and the device has {}", format_bytes(bytes),
                     format_bytes(device_.memory_bytes));
}

void DeviceTarget::expect(const Kernel& kernel, const Shape& shape,
                          std::span<const Candidate> candidates) {
  const Scope scope = scope_at(shape, device_.facts, options_.seed);
  if (too_big(plan_buffers(kernel, scope))) return;
  for (const Program* program : trusted_programs(kernel, options_.verify)) {
    planner_->draft(*program, scope);
  }
  for (const Candidate& candidate : candidates) {
    planner_->draft(candidate.implementation->program, scope, candidate.parameters);
  }
  builder_->start();
}

Worker& DeviceTarget::started_worker() {
  if (worker_started_) return *worker_;
  const auto phase = ledger_->phase("starting the device");
  if (!worker_) worker_.emplace(options_.target, options_.timer, options_.launch_limit_seconds);
  Request request{Request::Kind::start};
  if (support_.valid()) {
    const auto waiting = ledger_->phase("waiting for the compiler");
    const Build& support = wait_for(support_);
    if (!support.module) {
      throw MachineError("{} cannot build for this GPU; install a toolkit that supports it:\n{}",
                         compiler_->name(), support.error);
    }
    request.modules = {*support.module};
  }
  tick_us_ = worker_->call(std::move(request), {}).tick_us;
  worker_started_ = true;
  return *worker_;
}

void DeviceTarget::forget_worker() {
  worker_.reset();
  worker_started_ = worker_has_shape_ = false;
}

Reply DeviceTarget::send_shape() {
  const auto phase = ledger_->phase("inputs and reference");
  try {
    Reply reply = started_worker().call({.kind = Request::Kind::prepare, .shape = plan_},
                                        planner_->modules());
    worker_has_shape_ = reply.skipped.empty();
    return reply;
  } catch (const WorkerLost& lost) {
    forget_worker();
    const auto& buffers = kernel_->buffers;
    refuse(
        lost.subject < buffers.size() ? *buffers[lost.subject].fill.generator : *kernel_->reference,
        shape_, lost.outcome);
  }
}

Reply DeviceTarget::call_at_shape(Request request) {
  if (!worker_has_shape_ && request.kind != Request::Kind::occupancy) {
    const Reply again = send_shape();
    if (!again.skipped.empty()) {
      throw MachineError("the shape {} no longer fits: {}", describe(shape_), again.skipped);
    }
  }
  try {
    return started_worker().call(std::move(request), planner_->modules());
  } catch (const WorkerLost&) {
    forget_worker();
    throw;
  }
}

void DeviceTarget::complete(Draft& draft) {
  const auto phase = ledger_->phase("waiting for the compiler");
  planner_->complete(draft, [&](const LaunchPlan& launch, Outcome& outcome) {
    const Reply reply =
        call_at_shape({.kind = Request::Kind::occupancy, .programs = {{{launch}, {}}}});
    outcome = reply.outcomes[0];
    return reply.blocks_per_sm;
  });
}

ProgramPlan DeviceTarget::plan_trusted(const Program& program) {
  Draft draft = planner_->draft(program, scope_);
  builder_->start();
  complete(draft);
  if (!draft.outcome.ok()) refuse(program, shape_, draft.outcome);
  return draft.plan;
}

Preparation DeviceTarget::prepare(const Kernel& kernel, const Shape& shape) {
  const auto phase = ledger_->phase("inputs and reference");
  kernel_ = &kernel;
  shape_ = shape;
  scope_ = scope_at(shape, device_.facts, options_.seed);
  verified_.clear();
  plan_ = {plan_buffers(kernel, scope_), {}, options_.seed, options_.cache};
  if (auto reason = too_big(plan_.buffers)) return {std::move(reason)};

  if (options_.verify && kernel.reference) plan_.reference = plan_trusted(*kernel.reference);
  for (std::size_t i = 0; i < kernel.buffers.size(); ++i) {
    const Fill& fill = kernel.buffers[i].fill;
    BufferPlan& buffer = plan_.buffers[i];
    if (fill.generator) buffer.generator = plan_trusted(*fill.generator);
    if (fill.kind == FillKind::file) {
      buffer.contents = read_npy(fill.file, buffer.type, buffer.elements, fill.where);
    }
  }
  const Reply reply = send_shape();
  if (!reply.skipped.empty()) return {reply.skipped};
  return {std::nullopt, reply.warnings};
}

void DeviceTarget::verify_plans(std::vector<std::pair<const ProgramPlan*, Outcome*>> pending) {
  while (!pending.empty()) {
    Request request{Request::Kind::verify};
    const std::size_t count = std::min(pending.size(), most_verified_at_once);
    for (std::size_t i = 0; i < count; ++i) request.programs.push_back(*pending[i].first);
    try {
      const Reply reply = call_at_shape(std::move(request));
      for (std::size_t i = 0; i < count; ++i) *pending[i].second = reply.outcomes[i];
      pending.erase(pending.begin(), pending.begin() + static_cast<std::ptrdiff_t>(count));
    } catch (const WorkerLost& lost) {
      // Those ahead of the culprit go last, so that the next failure does not repeat them too.
      const auto culprit = static_cast<std::ptrdiff_t>(std::min(lost.subject, count - 1));
      std::rotate(pending.begin(), pending.begin() + culprit + 1, pending.end());
      *pending.back().second = lost.outcome;
      pending.pop_back();
    }
  }
}

std::vector<Verdict> DeviceTarget::verify(std::span<const Candidate> candidates) {
  const auto phase = ledger_->phase("verifying");
  std::vector<Draft> drafts;
  std::vector<Draft*> waiting;
  drafts.reserve(candidates.size());
  for (const auto& [kernel, implementation, id, parameters] : candidates) {
    Draft& draft =
        drafts.emplace_back(planner_->draft(implementation->program, scope_, parameters));
    for (const auto& [buffer, spec] : implementation->own_tolerances) {
      auto& tolerances = draft.plan.tolerances;
      while (tolerances.size() < plan_.buffers.size()) {
        tolerances.push_back(plan_.buffers[tolerances.size()].tolerance);
      }
      tolerances[buffer] = with_spec(tolerances[buffer], spec);
    }
    waiting.push_back(&draft);
  }
  builder_->start();

  // Whatever is built is verified while the rest compiles.
  while (!waiting.empty()) {
    complete(*waiting.front());
    const auto unbuilt = std::stable_partition(
        waiting.begin() + 1, waiting.end(), [](const Draft* draft) { return draft->is_built(); });
    std::vector<std::pair<const ProgramPlan*, Outcome*>> built;
    for (auto draft = waiting.begin(); draft != unbuilt; ++draft) {
      if (draft != waiting.begin()) complete(**draft);
      if ((*draft)->outcome.ok()) built.emplace_back(&(*draft)->plan, &(*draft)->outcome);
    }
    verify_plans(std::move(built));
    waiting.erase(waiting.begin(), unbuilt);
  }

  std::vector<Verdict> verdicts;
  for (std::size_t i = 0; i < drafts.size(); ++i) {
    Verdict& verdict = verdicts.emplace_back(Verdict{drafts[i].outcome, drafts[i].builds});
    for (BuildRecord& build : verdict.builds)
      build.implementation = candidates[i].implementation->name;
    if (!verdict.outcome.ok()) continue;
    for (const LaunchPlan& launch : drafts[i].plan.launches) {
      if (options_.target == TargetKind::cuda) verdict.launches.push_back(launch.geometry);
    }
    verified_[{candidates[i].kernel, candidates[i].id}] = std::move(drafts[i].plan);
  }
  return verdicts;
}

std::vector<double> DeviceTarget::take_times(const Request& request) {
  std::vector<double> times;
  const auto take = [&] {
    Reply reply = call_at_shape(request);
    warnings_.insert(warnings_.end(), reply.warnings.begin(), reply.warnings.end());
    times = std::move(reply.times_us);
  };
  noise_guard_ ? noise_guard_->guard(request.order.size(), take) : take();
  return times;
}

Observations DeviceTarget::take_observations() {
  Observations seen{std::exchange(warnings_, {})};
  if (noise_guard_) seen.noise = noise_guard_->take_record(seen.warnings);
  return seen;
}

std::vector<Samples> DeviceTarget::sample(std::span<const SampleOrder> orders) {
  if (options_.target == TargetKind::host) {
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
      const std::vector<double> times = take_times(request);
      for (std::size_t turn = 0; turn < times.size(); ++turn) {
        Samples& owner = *owners[request.order[turn]];
        if (times[turn] > 0) {
          owner.times_us.push_back(times[turn]);
        } else {
          ++owner.voided;
        }
      }
      return samples;
    } catch (const WorkerLost& lost) {
      owners.at(lost.subject)->outcome = lost.outcome;
    }
  }
}

}  // namespace ksweep
