#pragma once

#include "support/error.hpp"
#include "support/text.hpp"

namespace ksweep {

/// The flags of `ksweep check`, as given.
struct CheckFlags {
  Strings sweeps;
  std::string output;
  Strings architectures;
  Strings shapes;
  std::int64_t max_spill = -1;  ///< Negative for no gate.
  std::size_t sample = 0;
  std::int64_t seed = 0;
  unsigned jobs = 0;
};

ExitCode check(const CheckFlags& flags);

}  // namespace ksweep
