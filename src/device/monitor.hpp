#pragma once

#include "support/text.hpp"

namespace ksweep {

/// A GPU's state at one moment.
struct GpuReading {
  unsigned sm_mhz = 0;
  unsigned top_sm_mhz = 0;
  unsigned memory_mhz = 0;
  Strings throttle_reasons{};  ///< Only those that slow a busy GPU: power and heat.
  unsigned other_processes = 0;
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
