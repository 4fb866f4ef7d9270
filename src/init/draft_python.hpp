#pragma once

#include "init/bundled_text.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ksweep {

struct PythonDraft {
  std::string kernel;
  Strings kernels;             ///< All that the file launches.
  std::vector<NewFile> files;  ///< The last two are the config and the sweep.
};

/// From a Triton kernel and its wrapper, for files in `folder`. `kernel` names either, or is empty.
/// Throws InputError, and MachineError without an interpreter.
PythonDraft draft_python(const fs::path& source, const std::string& kernel, const fs::path& folder);

}  // namespace ksweep
