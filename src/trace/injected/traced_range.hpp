#pragma once

#include <cstdlib>
#include <string_view>

#include "trace/injected/nvtx_ranges.hpp"
#include "trace/journal_format.hpp"

namespace ksweep {

/// Which launches `--range` keeps. The GPU runs behind the host, so what counts is the call that
/// queued a kernel, which CUPTI numbers in rising order.
class TracedRange {
 public:
  /// As a call enters the driver.
  void note_call(std::string_view function, std::uint32_t number) {
    if (wanted_ == nullptr) return;
    if (function == "cuProfilerStart") is_profiling_ = true;
    if (function == "cuProfilerStop") is_profiling_ = false;
    if (!function.starts_with("cuLaunch") && !function.starts_with("cuGraphLaunch")) return;
    const std::lock_guard lock(mutex_);
    if (const bool now = is_open(); now != is_inside_at(number)) changes_[number] = now;
  }

  bool is_open() const {
    if (wanted_ == nullptr) return true;
    return wanted_ == profiler_range ? is_profiling_.load() : NvtxRanges::is_open();
  }

  bool holds(std::uint32_t number) {
    const std::lock_guard lock(mutex_);
    return is_inside_at(number);
  }

 private:
  bool is_inside_at(std::uint32_t number) const {
    return std::prev(changes_.upper_bound(number))->second;
  }

  const char* wanted_ = std::getenv(trace_variables::range);
  std::atomic<bool> is_profiling_ = false;
  std::mutex mutex_;
  std::map<std::uint32_t, bool> changes_ = {{0, wanted_ == nullptr}};
};

}  // namespace ksweep
