#pragma once

#include <cstddef>

namespace ksweep {

struct BuildCounts {
  std::size_t from_cache = 0;
  std::size_t queued = 0;
  std::size_t compiled = 0;  ///< Of those queued.
  std::size_t compiler_runs = 0;
  double compiler_seconds = 0;  ///< Summed over all processes.
};

}  // namespace ksweep
