#pragma once

#include "config/sweep.hpp"
#include "results/results.hpp"

// What results say of their origin, so that they can be used without the config.
namespace ksweep {

std::vector<ImplementationSummary> summarise_implementations(const Kernel& kernel);

/// The version, the date, and the state of the git repository that holds `file`.
Provenance provenance_of(const fs::path& file);

}  // namespace ksweep
