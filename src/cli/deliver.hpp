#pragma once

#include "model/results.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace ksweep {

/// Writes the results file, and prints the table and the warnings. The gate fails when a shape has
/// no valid variant, when every shape was skipped, or when a table fails its validation.
ExitCode deliver(const Results& results, const fs::path& output,
                 const std::string& sweep_file = "");

}  // namespace ksweep
