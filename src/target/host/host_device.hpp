#pragma once

#include "target/device.hpp"

namespace ksweep {

std::unique_ptr<Device> make_host_device(Pulse& pulse);

}  // namespace ksweep
