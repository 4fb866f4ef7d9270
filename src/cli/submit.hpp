#pragma once

#include "cli/run.hpp"

namespace ksweep {

/// The flags of `ksweep submit`, as given.
struct SubmitFlags {
  RunFlags run;
  Strings run_words;  ///< Those of `run` that each task is to get.
  std::size_t shards = 0;
  std::string partition;
  std::string account;
  std::string time;
  std::string gres;
  Strings sbatch;
  bool wait = false;
  bool dry_run = false;
};

ExitCode submit(const SubmitFlags& flags);

}  // namespace ksweep
