#pragma once

#include <vector>

#include "model/results.hpp"

namespace ksweep {

/// Told of a sweep's steps, in order. By itself it shows nothing.
class Progress {
 public:
  virtual ~Progress() = default;

  /// For each shape that is left to do, a number that grows with its cost. Refining calls it again.
  virtual void begin(const std::vector<double>& /*sizes*/, std::size_t /*done*/) {}
  virtual void begin_shape(const Bindings& /*shape*/) {}
  /// Ends the shape, with a few words on what was found.
  virtual void end_step(const Bindings& /*shape*/, const std::string& /*found*/) {}

  /// A finished shape meets other shapes' winners.
  virtual void revisit_shape(const Bindings& /*shape*/) {}
  virtual void begin_certifying(const Bindings& /*shape*/) {}
  virtual void begin_sanitizing() {}
  virtual void begin_counting() {}
};

}  // namespace ksweep
