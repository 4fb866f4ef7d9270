#pragma once

#include <algorithm>
#include <limits>

#include "support/time_ledger.hpp"

namespace ksweep {

class Deadline {
 public:
  /// One that never passes.
  Deadline() = default;

  /// Passes when the ledger's clock reads `end_seconds`.
  Deadline(const TimeLedger& clock, double end_seconds)
      : clock_(&clock), end_seconds_(end_seconds) {}

  double seconds_left() const {
    return clock_ == nullptr ? end_seconds_ : end_seconds_ - clock_->seconds();
  }
  bool has_passed() const { return seconds_left() <= 0; }

  /// One that passes after this share of the time that is left.
  Deadline share(double part) const { return after(part * seconds_left()); }

  /// The same, or a later one if less than `seconds` are left.
  Deadline at_least(double seconds) const { return after(std::max(seconds, seconds_left())); }

 private:
  Deadline after(double seconds) const {
    return clock_ == nullptr ? Deadline() : Deadline(*clock_, clock_->seconds() + seconds);
  }

  const TimeLedger* clock_ = nullptr;
  double end_seconds_ = std::numeric_limits<double>::infinity();
};

}  // namespace ksweep
