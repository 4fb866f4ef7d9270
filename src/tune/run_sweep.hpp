#pragma once

#include "results/journal.hpp"
#include "support/time_ledger.hpp"
#include "target/target.hpp"
#include "tune/options.hpp"
#include "tune/progress.hpp"

namespace ksweep {

/// Refuses, with InputError, what cannot run whatever the device.
void check_runnable(const Sweep& sweep, const TuneOptions& options);

/// One more device, which takes whole shapes from the same queue.
struct Lane {
  Target* target;
  TimeLedger* ledger;
};

/// What a sweep reports to as it goes.
struct SweepServices {
  Progress& progress;
  Journal& journal;
  TimeLedger& ledger;
};

/// Tunes each shape that the journal does not hold yet. The time limit counts from the ledger's
/// start.
Results run_sweep(const Sweep& sweep, Target& target, const TuneOptions& options,
                  const SweepServices& services, std::span<const Lane> other_lanes = {});

}  // namespace ksweep
