#include "cli/time_left.hpp"

#include <algorithm>
#include <numeric>

namespace ksweep {

TimeLeft::TimeLeft(std::vector<double> sizes)
    : sizes_(std::move(sizes)), size_left_(std::accumulate(sizes_.begin(), sizes_.end(), 0.0)) {}

void TimeLeft::record(std::size_t position, double seconds) {
  const double size = sizes_.at(position);
  size_left_ -= size;
  count_ += 1;
  sum_size_ += size;
  sum_seconds_ += seconds;
  sum_size_squared_ += size * size;
  sum_product_ += size * seconds;
}

std::optional<double> TimeLeft::seconds() const {
  if (count_ == 0) return std::nullopt;
  // Least squares, with neither cost below zero.
  const double variance = sum_size_squared_ - sum_size_ * sum_size_ / count_;
  const double covariance = sum_product_ - sum_size_ * sum_seconds_ / count_;
  const double per_size = variance > 1e-9 * sum_size_squared_
                              ? std::clamp(covariance / variance, 0.0, sum_seconds_ / sum_size_)
                              : 0;
  const double fixed = (sum_seconds_ - per_size * sum_size_) / count_;
  return fixed * (static_cast<double>(sizes_.size()) - count_) +
         per_size * std::max(0.0, size_left_);
}

}  // namespace ksweep
