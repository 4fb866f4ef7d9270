#pragma once

#include <functional>

#include "support/process.hpp"

// Runs a user's command so that nothing it starts lives on. A supervisor process stands between the
// two: it adopts whatever the command leaves behind, daemons too, and ends it even when ksweep
// itself is killed.
namespace ksweep {

/// The hidden first argument that makes this binary a supervisor.
inline constexpr const char* supervisor_command = "__supervise";

struct SupervisedRun {
  Ending ending;
  bool timed_out = false;
  std::string last_output{};
  std::string leftovers{};  ///< What it left running, in words; empty for nothing.
};

/// Gets each line of a command's output. A line ends at a newline, a carriage return or a NUL.
using LineReader = std::function<void(const std::string&)>;

SupervisedRun run_supervised(const Command& command, double limit_seconds,
                             const LineReader& read_line = {});

/// With this process's own streams. This process must have no other children.
SupervisedRun run_supervised_in_foreground(const Command& command);

/// The supervisor's main function.
int supervise(const Strings& arguments);

}  // namespace ksweep
