#pragma once

#include "support/files.hpp"

namespace ksweep {

/// Reads a file, plain or gzipped whatever its name. The limit holds for the unpacked bytes too.
/// Throws InputError.
std::string read_maybe_gzipped(const fs::path& path, std::uint64_t limit_bytes);

/// As `write_atomically`, but gzipped when the name ends in ".gz". Equal contents give equal bytes.
void write_maybe_gzipped(const fs::path& path, std::string_view contents);

/// "a.json" for "a.json.gz".
fs::path without_gz(const fs::path& path);

}  // namespace ksweep
