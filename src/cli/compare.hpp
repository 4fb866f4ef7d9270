#pragma once

#include "cli/device_flags.hpp"
#include "cli/search_flags.hpp"

namespace ksweep {

/// The flags of `ksweep compare`, as given.
struct CompareFlags {
  Strings files;  ///< Two results, or with `refs` the sweeps.
  Strings refs;
  std::string output;
  std::string pin;
  std::optional<double> fail_above;
  std::optional<double> drift;
  double margin = 0.005;
  bool allow_missing = false;
  bool markdown = false;
  DeviceFlags device;
  SearchFlags search;
};

ExitCode compare(const CompareFlags& flags);

}  // namespace ksweep
