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
  std::string only;
  bool once = false;
  bool resume = false;
  bool stats = false;
};

ExitCode run(const RunFlags& flags);

}  // namespace ksweep
