#pragma once

#include "tune/run_sweep.hpp"

namespace ksweep {

inline constexpr double usual_range_seconds = 60;

/// As `run_sweep`, for a sweep with ranges: it chooses shapes until the time limit, and judges a
/// table on those that it held out.
Results run_ranges(const Sweep& sweep, Target& target, const TuneOptions& options,
                   const SweepServices& services, std::span<const DeviceSlot> other_slots = {});

}  // namespace ksweep
