#pragma once

#include <cstdint>
#include <string>

#include "support/files.hpp"
#include "support/json.hpp"

namespace ksweep {

inline constexpr std::uint64_t most_config_bytes = 4 << 20;
inline constexpr std::size_t most_keys_per_object = 256;

/// Parses JSON with comments. Throws InputError for bad syntax, a repeated key or a passed limit.
Json parse_json(const std::string& text, const std::string& file_name);

/// The same from a file, in UTF-8 or marked UTF-16.
Json read_json_file(const fs::path& path);

}  // namespace ksweep
