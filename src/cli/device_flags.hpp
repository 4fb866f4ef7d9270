#pragma once

#include "config/sweep.hpp"
#include "target/device_target.hpp"

namespace ksweep {

/// The flags of every command that runs kernels, as given. 0 stands for a flag left out.
struct DeviceFlags {
  Strings shapes;
  std::string cache;
  std::string timer;
  double timeout_seconds = 0;
  unsigned jobs = 0;
  bool no_verify = false;

  /// Throws InputError for a timer that the sweep's target does not have.
  DeviceOptions options(const Sweep& sweep, std::uint64_t seed) const;
};

}  // namespace ksweep
