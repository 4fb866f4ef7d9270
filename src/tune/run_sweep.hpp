#pragma once

#include "config/sweep.hpp"
#include "model/target.hpp"
#include "results/journal.hpp"
#include "support/time_ledger.hpp"
#include "tune/options.hpp"
#include "tune/progress.hpp"

namespace ksweep {

/// What a sweep reports to as it goes.
struct SweepServices {
  Progress& progress;
  Journal& journal;
  TimeLedger& ledger;
};

/// Tunes each shape that the journal does not hold yet. The time limit counts from the ledger's
/// start.
Results run_sweep(const Sweep& sweep, Target& target, const TuneOptions& options,
                  const SweepServices& services, std::span<const DeviceSlot> other_slots = {});

}  // namespace ksweep
