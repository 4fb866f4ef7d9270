#pragma once

#include <random>

#include "model/target.hpp"
#include "targets/native/input_sets.hpp"
#include "targets/native/noise.hpp"
#include "targets/native/run_programs.hpp"

namespace ksweep {

const TargetType& cuda_target_type();
const TargetType& host_target_type();

/// The `cuda` and `host` targets: builds variants, and runs them in a worker.
class NativeTarget : public Target {
 public:
  /// Throws MachineError without the device or its compiler, before anything is compiled.
  /// With a `sibling`, on a device of the same model, the two share their builds.
  NativeTarget(DeviceKind kind, const TargetOptions& options, TimeLedger& ledger,
               const NativeTarget* sibling = nullptr);

  const DeviceFacts& facts() const override { return session_.device().facts; }
  Environment environment() const override;
  Environment environment_for(const Kernel& kernel) const override;
  std::string source_digest(const Kernel& kernel) override;
  void expect(const Kernel& kernel, const Shape& shape,
              std::span<const Candidate> candidates) override;
  Preparation prepare(const Kernel& kernel, const Shape& shape) override;
  std::vector<Verdict> verify(std::span<const Candidate> candidates) override;
  Screening screening() const override;
  std::vector<Verdict> screen(std::span<const Candidate> candidates) override;
  std::vector<Samples> sample(std::span<const SampleOrder> orders) override;
  Observations take_observations() override;
  BuildCounts build_counts() const override { return builder_->counts(); }
  Strings build_warnings() const override;
  void leave_thread() override { session_.leave_thread(); }
  std::optional<Ceilings> ceilings() override;
  Counted count(std::span<const CountOrder> orders, const Strings& words) override;
  void finish() override { session_.stop_worker(); }

  Verdict launch_once(const Candidate& candidate) override;

  std::optional<CertificationSummary> certification() const override;
  std::vector<Certificate> certify(const Shape& shape,
                                   std::span<const CertifyOrder> orders) override;
  std::vector<Certificate> sanitize(std::span<const SanitizeOrder> orders,
                                    std::span<const SanitizeOrder> spare) override;

  Builder& builder() { return *builder_; }
  Session& session() { return session_; }

 private:
  using PlanKey = std::pair<const Kernel*, VariantId>;

  void watch_for_noise();
  std::vector<Verdict> verify(std::span<const Candidate> candidates, Request::Kind kind);
  void run_verifying(Request::Kind kind, std::vector<PendingProgram> programs);
  bool can_be_sanitized() const;
  Reply take_times(const Request& request);

  DeviceKind kind_;
  TargetOptions options_;
  TimeLedger* ledger_;
  std::shared_ptr<CompileCache> cache_;
  Session session_;
  std::shared_ptr<Compiler> compiler_;
  std::shared_ptr<Builder> builder_;
  std::optional<InputSets> input_sets_;
  std::mt19937_64 random_;
  Strings warnings_;
  std::map<std::string, std::vector<fs::path>> python_files_;  // By their digest at the start.
  fs::path sanitizer_;                       // Empty where it is not to run, or not installed.
  std::optional<NoiseGuard> noise_guard_;    // Not on the host.
  std::map<PlanKey, ProgramPlan> verified_;  // At the prepared shape.
};

}  // namespace ksweep
