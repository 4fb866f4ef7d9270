#pragma once

#include <string_view>

#include "support/shared_library.hpp"

// Finds the parts of the CUDA toolkit at run time. Those of CUDA 12 and 13 serve alike.
namespace ksweep {

/// Throws MachineError, which starts with `fix`, where there is no driver.
SharedLibrary load_driver_library(std::string_view fix);

/// Loads lib<name> from CUDA_HOME or CUDA_PATH, else from the loader's path, else from the usual
/// folders. Throws MachineError, which starts with `fix`.
SharedLibrary load_toolkit_library(std::string_view name, std::string_view fix);

/// Throws MachineError when that library is of a later CUDA than the driver, and so cannot be used
/// with the GPU.
void require_driver_for(std::string_view name);

/// The include folders of that major release, nearest to `library` first. Empty without any.
std::vector<fs::path> toolkit_include_folders(const fs::path& library, int major);

/// In the toolkit, else on the PATH. Empty when there is none.
fs::path find_nvcc();

}  // namespace ksweep
