#pragma once

#include <random>

#include "support/time_ledger.hpp"
#include "target/noise.hpp"
#include "target/planner.hpp"
#include "target/target.hpp"

namespace ksweep {

struct DeviceOptions {
  TargetKind target = TargetKind::host;
  Timer timer = Timer::clock;
  CacheMode cache = CacheMode::cold;
  bool verify = true;
  std::uint64_t seed = 0;
  double launch_limit_seconds = 10;
  unsigned compile_jobs = 1;
};

/// The `cuda` and `host` targets: builds variants, runs them in a worker, and replaces the worker
/// when a variant takes it down.
class DeviceTarget : public Target {
 public:
  /// Throws MachineError without the device or its compiler, before anything is compiled.
  DeviceTarget(const DeviceOptions& options, CompileCache& cache, TimeLedger& ledger);

  const DeviceFacts& facts() const override { return device_.facts; }
  Environment environment() const override;
  std::string source_digest(const Kernel& kernel) override;
  void expect(const Kernel& kernel, const Shape& shape,
              std::span<const Candidate> candidates) override;
  Preparation prepare(const Kernel& kernel, const Shape& shape) override;
  std::vector<Verdict> verify(std::span<const Candidate> candidates) override;
  std::vector<Samples> sample(std::span<const SampleOrder> orders) override;
  Observations take_observations() override;

  const Builder& builder() const { return *builder_; }

 private:
  using PlanKey = std::pair<const Kernel*, VariantId>;

  std::optional<std::string> too_big(const std::vector<BufferPlan>& buffers) const;
  ProgramPlan plan_trusted(const Program& program);
  void complete(Draft& draft);
  void verify_plans(std::vector<std::pair<const ProgramPlan*, Outcome*>> pending);

  Worker& started_worker();
  void forget_worker();
  Reply send_shape();
  /// Replaces a lost worker first. Throws WorkerLost.
  Reply call_at_shape(Request request);
  std::vector<double> take_times(const Request& request);

  DeviceOptions options_;
  TimeLedger* ledger_;
  std::optional<Worker> worker_;
  bool worker_started_ = false;
  bool worker_has_shape_ = false;
  DeviceInfo device_;
  double tick_us_ = 0;
  std::unique_ptr<Compiler> compiler_;
  std::optional<Builder> builder_;
  std::optional<Planner> planner_;
  BuildTicket support_;
  std::mt19937_64 random_;
  Strings warnings_;
  std::optional<NoiseGuard> noise_guard_;  // GPUs only.

  // The prepared shape.
  const Kernel* kernel_ = nullptr;
  Shape shape_;
  Scope scope_;
  ShapePlan plan_;
  std::map<PlanKey, ProgramPlan> verified_;
};

}  // namespace ksweep
