#pragma once

#include <deque>
#include <random>

#include "device/device.hpp"
#include "model/target.hpp"
#include "model/target_type.hpp"
#include "targets/command/call_counts.hpp"
#include "targets/command/source_files.hpp"
#include "targets/command/supervisor.hpp"
#include "trace/injector.hpp"

namespace ksweep {

const TargetType& command_target_type();

/// Runs an engine's own benchmark. One run of it is one sample.
class CommandTarget : public Target {
 public:
  /// Throws MachineError when kernels are to be timed, and there is no GPU or no CUPTI.
  CommandTarget(const TargetOptions& options, CommandTiming timing, TimeLedger& ledger);

  const DeviceFacts& facts() const override { return device_.facts; }
  Environment environment() const override;
  std::string source_digest(const Kernel& kernel) override;
  void expect(const Kernel& kernel, const Shape& shape,
              std::span<const Candidate> candidates) override;
  Preparation prepare(const Kernel& kernel, const Shape& shape) override;
  std::vector<Verdict> verify(std::span<const Candidate> candidates) override;
  std::vector<Samples> sample(std::span<const SampleOrder> orders) override;
  Observations take_observations() override;
  std::size_t most_samples() const override { return timing_.most_runs; }

  /// Builds, checks and runs a candidate with this process's own output.
  Verdict launch_once(const Candidate& candidate) override;

 private:
  /// A variant's commands at the prepared shape.
  struct Commands {
    Command build;
    Command check;
    Command run;
    std::string build_key;  ///< Equal for equal builds.
    fs::path built_in;      ///< The folder whose contents that build replaces.
  };

  Commands commands_of(const Candidate& candidate);
  Outcome run(const Commands& commands, SourceFiles::Step step, const LineReader& read_line = {},
              std::string* last_output = nullptr);
  Outcome build(const Commands& commands);
  Outcome build_and_check(const Commands& commands);
  void time_one_run(VariantRuns& runs);

  TargetOptions options_;
  CommandTiming timing_;
  TimeLedger* ledger_;
  DeviceInfo device_;
  std::optional<Injector> injector_;
  std::mt19937_64 random_;
  Shape shape_;
  TemporaryFolder build_folders_;
  std::map<fs::path, std::string> builds_;  // What each folder holds now.
  std::map<std::string, Outcome> failed_builds_;
  SourceFiles sources_;
  std::map<std::string, CallCounts> counts_;  // By shape.
  std::set<std::string> warnings_;
};

/// Evaluates all of a variant's templates. Throws InputError.
void check_templates(const Candidate& candidate, Scope scope);

}  // namespace ksweep
