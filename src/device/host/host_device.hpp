#pragma once

#include "device/device.hpp"

namespace ksweep {

DeviceInfo host_device_info();

std::unique_ptr<Device> make_host_device(Heartbeat& heartbeat);

}  // namespace ksweep
