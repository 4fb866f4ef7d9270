#pragma once

#include <span>

#include "config/sweep.hpp"

namespace ksweep {

/// Where each sweep's results go, given the value of -o, which may be empty. Throws InputError
/// when that would overwrite an input.
std::vector<fs::path> output_paths(const std::string& output, std::span<const Sweep> sweeps);

/// Makes the folder and proves that it is writable. Throws IoError.
void prepare_output(const fs::path& path);

}  // namespace ksweep
