#pragma once

#include "config/shape_list.hpp"

namespace ksweep {

inline constexpr std::uint64_t most_shapes_file_bytes = 64 << 20;

/// Reads CSV or JSON Lines, with a shape per row. A row without a weight weighs 1. Columns that
/// name no axis and rows of totals are left out, with a warning. Throws InputError.
ShapeList read_shapes_file(const fs::path& file, const Shape& defaults, Strings& warnings);

}  // namespace ksweep
