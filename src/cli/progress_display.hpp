#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "cli/time_left.hpp"
#include "model/build_counts.hpp"
#include "support/stopwatch.hpp"
#include "tune/progress.hpp"

namespace ksweep {

/// On standard error: a bar that is redrawn on a terminal, and plain lines elsewhere.
class ProgressDisplay : public Progress {
 public:
  /// `build_counts` is called from another thread. A sweep that `searches` compiles all along.
  ProgressDisplay(std::function<BuildCounts()> build_counts, bool searches);
  ~ProgressDisplay() override;

  void begin(const std::vector<double>& sizes, std::size_t done) override;
  void begin_shape(const Bindings& shape) override;
  void end_step(const Bindings& shape, const std::string& found) override;
  void revisit_shape(const Bindings& shape) override;
  void begin_certifying(const Bindings& shape) override;
  void begin_sanitizing() override;
  void begin_counting() override;

 private:
  void show_afterwork(const std::string& text);
  bool awaits_first_builds(const BuildCounts& builds) const;
  void tick(const std::stop_token& stop);
  std::optional<double> seconds_left(const BuildCounts& builds) const;
  std::string activity(const BuildCounts& builds) const;
  void draw_bar(const BuildCounts& builds) const;
  void print_line(const std::string& text);

  std::function<BuildCounts()> build_counts_;
  bool searches_;
  bool is_terminal_;
  Stopwatch since_start_;
  Stopwatch since_line_;
  Stopwatch since_shape_;  // Not counting the wait for the compiler.
  TimeLeft time_left_;
  std::size_t shapes_ = 0;
  std::size_t resumed_ = 0;
  std::size_t position_ = 0;
  std::string afterwork_;  // What goes on once every shape is done.
  std::string shape_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::jthread ticker_;
};

}  // namespace ksweep
