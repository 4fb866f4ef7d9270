#pragma once

#include "support/process.hpp"
#include "trace/trace.hpp"

namespace ksweep {

/// Has the CUDA driver load ksweep's library into commands.
class Injector {
 public:
  /// Throws MachineError without CUPTI, or under another tool that injects.
  explicit Injector(TraceOptions options);

  /// Forgets the last run, and returns the command with the variables that trace it.
  Command traced(Command command) const;

  /// Once that command has ended.
  Trace read() const { return read_trace(records(), options_); }

 private:
  fs::path records() const { return folder_.path() / "records"; }

  TraceOptions options_;
  fs::path cupti_;
  TemporaryFolder folder_;
};

}  // namespace ksweep
