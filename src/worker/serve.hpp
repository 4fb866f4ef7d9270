#pragma once

#include "device/devices.hpp"

namespace ksweep {

/// The worker process: answers requests until its parent goes away. Without a timer, it waits for
/// the first request to name one, and sends no greeting.
[[noreturn]] void serve(DeviceKind kind, std::optional<Timer> timer);

}  // namespace ksweep
