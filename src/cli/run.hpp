#pragma once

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
  std::int64_t seed = 0;
  double timeout_seconds = 10;
  unsigned jobs = 0;
  bool no_verify = false;
  bool stats = false;
};

ExitCode run(const RunFlags& flags);

}  // namespace ksweep
