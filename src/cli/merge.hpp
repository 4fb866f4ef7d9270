#pragma once

#include "support/error.hpp"
#include "support/text.hpp"

namespace ksweep {

/// The flags of `ksweep merge`, as given.
struct MergeFlags {
  Strings parts;
  std::string output;
};

ExitCode merge(const MergeFlags& flags);

}  // namespace ksweep
