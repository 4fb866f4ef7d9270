#pragma once

#include "model/device_facts.hpp"
#include "model/kernel.hpp"

// The names that a config's expressions can read.
namespace ksweep {

/// The values of a shape's axes and the device's facts.
Scope shape_scope(const Shape& shape, const DeviceFacts& device);

/// All that a kernel's expressions may read at a shape, but for yields and the parameters outside
/// its first layout.
Scope program_scope(const Kernel& kernel, const Shape& shape, const DeviceFacts& device,
                    std::uint64_t seed);

/// The size of a shape's buffers, but for those that depend on a layout or a yield.
double buffer_bytes(const Kernel& kernel, const Shape& shape, const DeviceFacts& device);

}  // namespace ksweep
