#pragma once

#include "cli/device_flags.hpp"

namespace ksweep {

/// Launches the sweep's one variant at its first shape, in this process, and checks its outputs.
ExitCode launch_once(Sweep sweep, const DeviceFlags& flags, std::uint64_t seed);

}  // namespace ksweep
