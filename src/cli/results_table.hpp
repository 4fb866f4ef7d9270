#pragma once

#include <string>

#include "model/results.hpp"

namespace ksweep {

/// A heading, one row per shape, and the failures grouped by cause. With the sweep's file, each
/// failure comes with the command that repeats it.
std::string results_table(const Results& results, const std::string& sweep_file = "");

/// Each warning once, with the shapes where it arose.
Strings grouped_warnings(const Results& results);

}  // namespace ksweep
