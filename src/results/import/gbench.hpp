#pragma once

#include "model/results.hpp"
#include "results/read_results.hpp"

namespace ksweep {

/// Google Benchmark's JSON as results: one for each family, whose arguments are the axes. Winners
/// have the real time and no name. Throws InputError.
std::vector<Results> read_gbench(const StoredFile& stored);

}  // namespace ksweep
