#pragma once

#include "compare/comparison.hpp"
#include "support/files.hpp"

namespace ksweep {

std::string comparison_json(const Comparison& comparison);

/// Throws InputError.
Comparison read_comparison(const fs::path& file);

}  // namespace ksweep
