#pragma once

#include <optional>
#include <vector>

namespace ksweep {

/// Predicts a sweep's remaining time from its finished shapes: a fixed cost, and a cost by size.
class TimeLeft {
 public:
  explicit TimeLeft(std::vector<double> sizes = {});

  void record(std::size_t position, double seconds);

  /// For the shapes not yet recorded. Nothing before the first.
  std::optional<double> seconds() const;

 private:
  std::vector<double> sizes_;
  double size_left_ = 0;
  double count_ = 0;
  double sum_size_ = 0;
  double sum_seconds_ = 0;
  double sum_size_squared_ = 0;
  double sum_product_ = 0;
};

}  // namespace ksweep
