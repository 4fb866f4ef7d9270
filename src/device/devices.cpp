#include "device/devices.hpp"

#include "device/cuda/cuda_device.hpp"
#include "device/host/host_device.hpp"
#include "device/scripted/scripted_device.hpp"

namespace ksweep {

std::unique_ptr<Device> make_device(DeviceKind kind, Heartbeat& heartbeat, Timer timer) {
  if (kind == DeviceKind::cuda) return make_cuda_device(heartbeat, timer);
  return kind == DeviceKind::host ? make_host_device(heartbeat) : make_scripted_device(heartbeat);
}

}  // namespace ksweep
