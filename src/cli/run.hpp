#pragma once

#include "cli/device_flags.hpp"
#include "cli/search_flags.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace ksweep {

/// The flags of `ksweep run`, as given.
struct RunFlags {
  Strings sweeps;
  std::string output;
  DeviceFlags device;
  SearchFlags search;
  bool refine = false;
  std::string validate;
  std::optional<double> max_regret;
  Strings counters;
  std::size_t counters_top = 0;
  std::string devices;
  std::string shard;
  std::string only;
  std::string baseline;
  bool once = false;
  bool resume = false;
  bool stats = false;
};

/// Reads a sweep as these flags change it, and refuses what cannot run on any machine.
Sweep read_run(const std::string& file, const RunFlags& flags);

/// The flags of `run` that `submit` passes on to its tasks.
Flags measuring_flags(RunFlags& given);

}  // namespace ksweep
