#pragma once

#include "device/device.hpp"

namespace ksweep {

/// Room on the device for what tasks count.
class Tallies {
 public:
  explicit Tallies(Device& device) : device_(&device) {}

  /// `count` zeroed tallies, good until the next call.
  Tally* fresh(std::size_t count);

  /// Those of the last `fresh`. Waits for the device.
  std::vector<Tally> read() const;

  /// Runs tasks with a tally each, and waits for them.
  std::vector<Tally> of(std::vector<Task> tasks);

 private:
  Device* device_;
  Memory memory_;
  std::size_t capacity_ = 0;
  std::size_t count_ = 0;
};

}  // namespace ksweep
