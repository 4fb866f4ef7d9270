#pragma once

#include <set>

#include "support/text.hpp"

namespace ksweep {

/// A GPU's state at one moment.
struct GpuReading {
  unsigned sm_mhz = 0;
  unsigned top_sm_mhz = 0;
  unsigned memory_mhz = 0;
  Strings throttle_reasons{};       ///< Only those that slow a busy GPU: power and heat.
  unsigned other_processes = 0;     ///< Those that only compute.
  unsigned graphics_processes = 0;  ///< Such as a display server, which is mostly idle.
  /// The members whose queries failed, and which are 0 or empty. `top_sm_mhz` is never listed.
  std::set<std::string> unknown{};
};

/// Only ever reads the GPU's settings.
class GpuMonitor {
 public:
  virtual ~GpuMonitor() = default;

  /// The readings since the last call, ending with the latest, which may repeat. Empty when the
  /// GPU cannot be read.
  virtual std::vector<GpuReading> take_readings() = 0;
};

}  // namespace ksweep
