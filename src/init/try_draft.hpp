#pragma once

#include "support/files.hpp"

namespace ksweep {

struct DraftTrial {
  std::string report;  ///< That it passes, or which lines to fill in.
  bool fails_to_compile = false;
};

/// Checks a drafted sweep, as `ksweep check` would for one architecture.
DraftTrial try_draft(const fs::path& sweep_file, const fs::path& config_file);

}  // namespace ksweep
