#pragma once

#include "model/kernel.hpp"

namespace ksweep {

/// What may be a file's name in an argument or a variable's value: all of it, what follows an
/// option, and each word of a list or a shell line. They need not exist. `folder` is where the
/// command runs, as a canonical path.
std::vector<fs::path> paths_in(const std::string& argument, const fs::path& folder);

/// Those of all of a kernel's commands, for every variant and each of the shapes, sorted.
std::vector<fs::path> named_files(const Kernel& kernel, const std::vector<Shape>& shapes);

}  // namespace ksweep
