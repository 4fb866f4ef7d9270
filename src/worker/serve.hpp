#pragma once

#include "device/devices.hpp"

namespace ksweep {

/// The worker process: answers requests until its parent goes away.
[[noreturn]] void serve(DeviceKind kind, Timer timer);

}  // namespace ksweep
