#pragma once

#include "cli/flags.hpp"
#include "config/sweep.hpp"

namespace ksweep {

/// The flags of every command that runs kernels, as given. 0 stands for a flag left out.
struct DeviceFlags {
  Strings shapes;
  std::string cache;
  std::string timer;
  double timeout_seconds = 0;
  unsigned jobs = 0;
  bool no_verify = false;
  std::string sanitize;

  Flags flags();
  /// For the commands that certify.
  Flag sanitize_flag();

  unsigned compile_jobs() const;
  double launch_limit_seconds(double usual) const;

  /// Throws InputError for a timer or a cache mode that the sweep's target does not have.
  TargetOptions options(const Sweep& sweep, std::uint64_t seed) const;
};

Flag shapes_flag(Strings& shapes);
Flag only_flag(std::string& only);
Flag jobs_flag(unsigned& jobs);

}  // namespace ksweep
