#pragma once

#include <string_view>

#include "support/shared_library.hpp"

namespace ksweep {

/// Loads lib<name> of the toolkit release that ksweep was built with. Throws MachineError.
SharedLibrary load_toolkit_library(std::string_view name, std::string_view fix);

/// The toolkit's include folders, nearest to `library` first. Empty when none is installed.
std::vector<fs::path> toolkit_include_folders(const fs::path& library);

/// In the toolkit, else on the PATH. Empty when there is none.
fs::path find_nvcc();

}  // namespace ksweep
