#pragma once

#include <limits>

#include "support/stopwatch.hpp"

namespace ksweep {

class Deadline {
 public:
  /// By default it never passes.
  explicit Deadline(double seconds = std::numeric_limits<double>::infinity()) : seconds_(seconds) {}

  double seconds_left() const { return seconds_ - since_start_.seconds(); }
  bool has_passed() const { return seconds_left() <= 0; }

  /// One that passes after this share of the time that is left.
  Deadline share(double part) const { return Deadline(part * seconds_left()); }

 private:
  double seconds_;
  Stopwatch since_start_;
};

}  // namespace ksweep
