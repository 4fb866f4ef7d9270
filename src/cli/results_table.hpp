#pragma once

#include <string>

#include "results/results.hpp"

namespace ksweep {

/// A heading, one row per shape, and the failures grouped by cause.
std::string results_table(const Results& results);

/// Each warning once, with the shapes where it arose.
Strings grouped_warnings(const Results& results);

}  // namespace ksweep
