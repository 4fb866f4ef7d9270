#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>

#include "support/files.hpp"

namespace ksweep {

inline constexpr std::uint64_t most_document_bytes = 1ULL << 30;

/// Called with each item of the top-level list "shapes", which is then dropped.
using ShapeReader = std::function<void(const nlohmann::ordered_json&)>;

/// Reads a file that a program wrote, plain or gzipped, without holding all of its shapes as a
/// tree. `kind` names what it should be. Throws InputError.
nlohmann::ordered_json read_json_document(const fs::path& file, std::string_view kind,
                                          const ShapeReader& read_shape = {});

enum class DocumentKind { results, comparison, gbench, other };

/// By its keys alone. Throws InputError when it is no JSON.
DocumentKind kind_of_document(const fs::path& file);

}  // namespace ksweep
