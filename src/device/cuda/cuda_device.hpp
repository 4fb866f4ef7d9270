#pragma once

#include "device/device.hpp"

namespace ksweep {

/// The first GPU that CUDA_VISIBLE_DEVICES leaves. Throws MachineError when there is none.
std::unique_ptr<Device> make_cuda_device(Heartbeat& heartbeat, Timer timer);

/// Throws MachineError when CUPTI is missing.
fs::path cupti_library();

/// The kernels that `Device::start` takes.
Source cuda_support_source();

/// The kernels that find the ceilings.
Source cuda_probe_source();

}  // namespace ksweep
