#pragma once

#include <memory>

#include "device/monitor.hpp"

namespace ksweep {

/// Reads the GPU at a PCI address through NVML, from a thread of its own. Without NVML it gives no
/// readings. One process on the GPU is taken to be ksweep's worker.
std::unique_ptr<GpuMonitor> make_nvml_monitor(const std::string& bus_id);

}  // namespace ksweep
