#pragma once

#include "compare/pairing.hpp"
#include "support/files.hpp"

namespace ksweep {

/// Compares two results files, or other benchmarking tools' JSON. Throws InputError, also when they
/// have no shape in common.
Comparison compare_stored(const fs::path& a, const fs::path& b, const Pin& pin, double margin,
                          double drift);

}  // namespace ksweep
