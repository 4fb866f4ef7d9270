#pragma once

#include <functional>

#include "support/files.hpp"
#include "support/json.hpp"

namespace ksweep {

inline constexpr std::uint64_t most_document_bytes = 1ULL << 30;

/// Called with each item of the top-level list "shapes". Returning true drops it from the tree.
using ShapeReader = std::function<bool(const Json&)>;

/// Reads a file that a program wrote, plain or gzipped, without holding all of its shapes as a
/// tree. NaN is read as null, and JSON Lines as a list. `kind` names what it should be. Throws
/// InputError.
Json read_json_document(const fs::path& file, std::string_view kind,
                        const ShapeReader& read_shape = {});

}  // namespace ksweep
