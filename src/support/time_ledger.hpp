#pragma once

#include <algorithm>
#include <atomic>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/stopwatch.hpp"

namespace ksweep {

/// Splits one thread's wall time among phases. An inner phase's time is not also the outer one's.
class TimeLedger {
 public:
  class [[nodiscard]] Phase {
   public:
    Phase(TimeLedger& ledger, std::string_view name)
        : ledger_(&ledger), outer_(ledger.switch_to(name)) {}
    Phase(const Phase&) = delete;
    Phase& operator=(const Phase&) = delete;
    ~Phase() { ledger_->switch_to(outer_); }

   private:
    TimeLedger* ledger_;
    std::string_view outer_;
  };

  /// `name` must be a literal.
  Phase phase(std::string_view name) { return {*this, name}; }

  /// Since the start: the clock that time limits count on.
  double seconds() const {
    return is_simulated_ ? simulated_seconds_.load() : since_start_.seconds();
  }

  /// From now on `seconds` grows only by `advance`, so that a test does not depend on the machine.
  void simulate_clock() { is_simulated_ = true; }
  void advance(double seconds) { simulated_seconds_ += seconds; }

  /// Seconds by phase, in order of first use.
  const std::vector<std::pair<std::string_view, double>>& totals() {
    switch_to(current_);
    return totals_;
  }

 private:
  std::string_view switch_to(std::string_view name) {
    auto total = std::find_if(totals_.begin(), totals_.end(),
                              [&](const auto& entry) { return entry.first == current_; });
    if (total == totals_.end()) total = totals_.insert(total, {current_, 0});
    total->second += since_switch_.lap();
    return std::exchange(current_, name);
  }

  std::string_view current_ = "other";
  bool is_simulated_ = false;
  std::atomic<double> simulated_seconds_ = 0;
  Stopwatch since_start_;
  Stopwatch since_switch_;
  std::vector<std::pair<std::string_view, double>> totals_;
};

}  // namespace ksweep
