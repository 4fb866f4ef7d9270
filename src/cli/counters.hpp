#pragma once

#include "support/error.hpp"

namespace ksweep {

/// The flags of `ksweep counters`, as given.
struct CountersFlags {
  std::string pattern;
  std::string architecture;
};

ExitCode list_counters(const CountersFlags& flags);

}  // namespace ksweep
