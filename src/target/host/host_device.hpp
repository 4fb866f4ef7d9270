#pragma once

#include "target/device.hpp"

namespace ksweep {

DeviceInfo host_device_info();

std::unique_ptr<Device> make_host_device(Pulse& pulse);

}  // namespace ksweep
