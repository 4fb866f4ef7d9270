#pragma once

#include "model/results.hpp"

namespace ksweep {

/// Finishes the results of a sweep by ranges, or of its merged shards. Only a certified variant
/// that failed nowhere stays a winner. Shapes get their shares of the traffic as weights, and a
/// table that is fitted without the held-out shapes is judged on them.
void conclude_ranges(Results& results);

}  // namespace ksweep
