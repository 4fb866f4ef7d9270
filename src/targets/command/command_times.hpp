#pragma once

#include "model/command_spec.hpp"
#include "trace/trace.hpp"

// A run of a command, as one sample.
namespace ksweep {

struct CommandTime {
  double time_us = 0;
  std::string problem{};  ///< Why there is none.
};

/// The time per call: each matching kernel's median, as often as it ran for each run of the rarest.
CommandTime time_from_trace(const Trace& trace);

/// The median of the figures in its lines.
CommandTime time_from_output(const std::string& output, const CommandTiming& timing);

}  // namespace ksweep
