#pragma once

#include <span>

#include "config/sweep.hpp"

namespace ksweep {

/// Where each sweep's results go, given the value of -o, which may be empty. Throws InputError
/// when that would overwrite an input. `suffix` ends the names that ksweep chooses.
std::vector<fs::path> output_paths(const std::string& output, std::span<const Sweep> sweeps,
                                   const std::string& suffix = "");

/// Throws InputError when they are one file.
void refuse_overwriting(const fs::path& output, const std::vector<fs::path>& inputs);

/// The same for a sweep, its config and their sources.
void refuse_if_input(const fs::path& path, const Sweep& sweep);

/// Makes the folder and proves that it is writable. Throws IoError.
void prepare_output(const fs::path& path);

}  // namespace ksweep
