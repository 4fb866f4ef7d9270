#pragma once

#include "cli/search_flags.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace ksweep {

/// The flags of `ksweep run`, as given.
struct RunFlags {
  Strings sweeps;
  std::string output;
  Strings shapes;
  std::string cache;
  std::string timer;
  SearchFlags search;
  double timeout_seconds = 10;
  unsigned jobs = 0;
  bool no_verify = false;
  bool resume = false;
  bool stats = false;
};

ExitCode run(const RunFlags& flags);

}  // namespace ksweep
