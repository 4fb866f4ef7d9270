#pragma once

#include "model/target.hpp"
#include "tune/progress.hpp"

namespace ksweep {

struct CounterOptions {
  Strings words{};      ///< Sets and metrics; none to count nothing.
  std::size_t top = 0;  ///< The fastest variants to count, besides the finalists.
};

/// Adds counters, ceilings and explanations to finished results, whose times stay as they are.
/// False when counters were wanted and could not be read; a shape's warning then says why.
bool profile_results(Results& results, const Kernel& kernel, Target& target,
                     const CounterOptions& options, Progress& progress);

}  // namespace ksweep
