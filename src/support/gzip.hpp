#pragma once

#include "support/files.hpp"

namespace ksweep {

/// Reads a file, plain or gzipped whatever its name. The limit holds for the unpacked bytes too.
/// Throws InputError.
std::string read_maybe_gzipped(const fs::path& path, std::uint64_t limit_bytes);

}  // namespace ksweep
