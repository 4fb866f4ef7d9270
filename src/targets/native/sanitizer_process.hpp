#pragma once

#include "model/certificate.hpp"
#include "targets/native/input_sets.hpp"

namespace ksweep {

/// One worker under one of compute-sanitizer's tools.
class SanitizerProcess {
 public:
  /// `options.wrapper` writes its reports to `log`. Throws Error when the tool cannot run.
  SanitizerProcess(DeviceKind kind, const TargetOptions& options, Builder& builder,
                   const BuildTicket& support, fs::path log);

  /// Sets up the order's inputs, and plans it.
  ProgramPlan plan(const SanitizeOrder& order);

  Certificate judge(const SanitizeOrder& order);

 private:
  Certificate launch(SanitizerTool tool, const ProgramPlan& plan, bool checks_outputs);

  std::uint64_t seed_;
  fs::path log_;
  TimeLedger ledger_;
  Session session_;
  InputSets input_sets_;
  std::string held_inputs_;  // Empty when the worker has none.
};

/// Equal for orders that can use the same inputs.
std::string inputs_of(const SanitizeOrder& order);

}  // namespace ksweep
