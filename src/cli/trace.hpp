#pragma once

#include "support/error.hpp"
#include "trace/trace.hpp"

namespace ksweep {

/// The flags of `ksweep trace`, as given.
struct TraceFlags {
  Strings command;
  std::string output;
  TraceOptions options;
};

/// Returns the command's own exit code.
ExitCode trace(const TraceFlags& flags);

}  // namespace ksweep
