#pragma once

#include <cstddef>

namespace ksweep {

/// A weighted mean. Where every weight is 0, all values count alike.
class Mean {
 public:
  void add(double value, double weight = 1) {
    ++count_;
    sum_ += value;
    weight_ += weight;
    weighted_sum_ += weight * value;
  }

  std::size_t count() const { return count_; }

  /// 0 without any value.
  double value() const {
    if (weight_ > 0) return weighted_sum_ / weight_;
    return count_ > 0 ? sum_ / static_cast<double>(count_) : 0;
  }

 private:
  std::size_t count_ = 0;
  double sum_ = 0;
  double weight_ = 0;
  double weighted_sum_ = 0;
};

}  // namespace ksweep
