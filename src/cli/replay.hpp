#pragma once

#include "cli/search_flags.hpp"
#include "support/error.hpp"

namespace ksweep {

/// The flags of `ksweep replay`, as given.
struct ReplayFlags {
  std::string recorded;
  std::string output;
  SearchFlags search;
};

ExitCode replay(const ReplayFlags& flags);

}  // namespace ksweep
