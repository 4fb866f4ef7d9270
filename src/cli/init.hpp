#pragma once

#include "support/error.hpp"

namespace ksweep {

/// The flags of `ksweep init`, as given.
struct InitFlags {
  std::string source;
  std::string kernel;
  std::string output;
  std::string target;
};

ExitCode init(const InitFlags& flags);

}  // namespace ksweep
