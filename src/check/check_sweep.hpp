#pragma once

#include "check/findings.hpp"
#include "compile/compile_cache.hpp"
#include "config/sweep.hpp"

namespace ksweep {

struct CheckOptions {
  std::optional<std::int64_t> max_spill_bytes{};
  std::size_t sample = 0;  ///< Variants to compile per implementation; 0 for all.
  std::uint64_t seed = 0;
  unsigned jobs = 1;
};

/// Refuses, with InputError, a space that is too big to compile whole.
void check_size(const Sweep& sweep, const CheckOptions& options);

/// Counts, compiles and holds to an architecture's limits, with no GPU. A host sweep is checked for
/// this machine. Throws InputError for an expression that fails.
CheckedSweep check_sweep(const Sweep& sweep, const std::string& architecture,
                         const CheckOptions& options, CompileCache& cache);

}  // namespace ksweep
