#pragma once

#include <vector>

#include "results/results.hpp"

namespace ksweep {

/// Told of a sweep's steps, in order.
class Progress {
 public:
  virtual ~Progress() = default;

  /// A number per shape that grows with its cost.
  virtual void begin(const std::vector<double>& sizes) = 0;
  virtual void begin_shape(std::size_t position, const Bindings& shape) = 0;
  virtual void end_shape(const ShapeResult& result) = 0;
};

}  // namespace ksweep
