#pragma once

#include "compare/paired_test.hpp"
#include "compare/pairing.hpp"
#include "tune/run_sweep.hpp"

namespace ksweep {

/// One sweep, as each side has it.
using SweepPair = std::array<Sweep, 2>;

/// How many shapes both have. Throws InputError for none, and for sides that cannot be compared.
std::size_t check_comparable(const SweepPair& sweeps, const Pin& pin, const TuneOptions& options);

/// Verifies and tunes each side by its own config, then lets the two meet at each shape.
void compare_sweeps(const SweepPair& sweeps, Target& target, const Pin& pin,
                    const TuneOptions& options, PairedTestRules rules,
                    const SweepServices& services, Comparison& comparison);

}  // namespace ksweep
