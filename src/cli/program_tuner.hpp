#pragma once

#include "cli/device_flags.hpp"
#include "trace/trace.hpp"

namespace ksweep {

/// Sweeps the calls that a hooked program saved in `folder`, and writes results and tables there.
/// Kernels with current results are not swept again. The gate fails where one gets no table.
ExitCode tune_saved_calls(const fs::path& folder, bool widen, const DeviceFlags& flags,
                          const Trace& trace);

}  // namespace ksweep
