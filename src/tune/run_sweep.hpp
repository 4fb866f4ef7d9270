#pragma once

#include "support/time_ledger.hpp"
#include "target/target.hpp"
#include "tune/progress.hpp"
#include "tune/stopping.hpp"

namespace ksweep {

struct TuneOptions {
  std::uint64_t seed = 0;
  bool verify = true;
};

/// Refuses, with InputError, what cannot run whatever the device.
void check_runnable(const Sweep& sweep, const TuneOptions& options);

Results run_sweep(const Sweep& sweep, Target& target, const TuneOptions& options,
                  Progress& progress, TimeLedger& ledger);

}  // namespace ksweep
