#pragma once

#include "config/sweep.hpp"
#include "tune/options.hpp"

namespace ksweep {

/// The results list every variant that is tried or excluded.
inline constexpr std::uint64_t most_listed_variants = 1'000'000;

/// Refuses, with InputError, what cannot run whatever the device.
void check_runnable(const Sweep& sweep, const TuneOptions& options);

}  // namespace ksweep
