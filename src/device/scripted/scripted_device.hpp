#pragma once

#include "device/device.hpp"

namespace ksweep {

/// For tests: runs host kernels for real, and behaves around them as a GPU does. Times, faults,
/// throttling and lost records come from the script that `device_script_variable` names.
std::unique_ptr<Device> make_scripted_device(Heartbeat& heartbeat);

}  // namespace ksweep
