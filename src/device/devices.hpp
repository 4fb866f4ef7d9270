#pragma once

#include "device/device.hpp"

namespace ksweep {

enum class DeviceKind { cuda, host, scripted };
template <>
struct EnumNames<DeviceKind> {
  static constexpr std::array names = {"cuda", "host", "scripted"};
};

/// Its context is not started yet. Throws MachineError where there is no such device.
std::unique_ptr<Device> make_device(DeviceKind kind, Heartbeat& heartbeat, Timer timer);

}  // namespace ksweep
