#pragma once

#include "cli/device_flags.hpp"

namespace ksweep {

/// The flags of `ksweep bench`, as given.
struct BenchFlags {
  std::string table;
  std::string sweep;
  DeviceFlags device;
  Strings library_flags;
};

ExitCode bench(const BenchFlags& flags);

}  // namespace ksweep
