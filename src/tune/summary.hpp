#pragma once

#include "config/sweep.hpp"
#include "model/target.hpp"
#include "results/journal.hpp"
#include "tune/options.hpp"

// What results say of their origin, so that they can be used without the config.
namespace ksweep {

/// Results that have everything but their shapes.
Results describe_run(const Sweep& sweep, Target& target, const TuneOptions& options);

/// What a stopped run must share with this one for it to go on from there.
Journal::Identity identity_of(const Sweep& sweep, const Results& results);

}  // namespace ksweep
