#pragma once

#include "compare/comparison.hpp"
#include "results/read_results.hpp"

namespace ksweep {

std::string comparison_json(const Comparison& comparison);

/// Throws InputError.
Comparison read_comparison(const StoredFile& stored);

}  // namespace ksweep
