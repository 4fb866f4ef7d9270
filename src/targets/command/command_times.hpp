#pragma once

#include "model/command_spec.hpp"
#include "support/pattern.hpp"
#include "trace/trace.hpp"

// A run of a command, as one sample.
namespace ksweep {

struct CommandTime {
  double time_us = 0;
  std::string problem{};  ///< Why there is none.
  std::size_t count = 0;  ///< Its figures, or the launches of its rarest kernel; skipped ones too.
  double mean_us = 0;     ///< Of a trace: like `time_us`, but with means for medians.
};

/// The time per call: each matching kernel's median, as often as it ran for each run of the rarest.
CommandTime time_from_trace(const Trace& trace);

/// Collects the figures in a run's output, line by line.
class FigureReader {
 public:
  /// `timing` must outlive it.
  explicit FigureReader(const CommandTiming& timing) : timing_(&timing), pattern_(timing.pattern) {}

  void read(const std::string& line);

  /// Their median.
  CommandTime time() const;

 private:
  const CommandTiming* timing_;
  Pattern pattern_;
  std::string last_line_;  // Matching is slow, and progress lines repeat.
  std::optional<std::string> last_capture_;
  std::vector<double> times_us_;
  std::size_t found_ = 0;
  std::string problem_;
};

}  // namespace ksweep
