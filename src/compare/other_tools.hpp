#pragma once

#include "compare/comparison.hpp"
#include "results/import/benchmarks.hpp"

namespace ksweep {

/// Decides what each setting means for two files. One that tells benchmarks of the same shape
/// apart, on either side, becomes an axis. Any other is noted where the sides differ in it.
void settle_settings(BenchmarkFile& a, BenchmarkFile& b, Comparison& comparison);

/// Results for each kernel, in the order of their names. Winners have a time and no name.
std::vector<Results> results_of(const BenchmarkFile& file);

}  // namespace ksweep
