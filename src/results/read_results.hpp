#pragma once

#include <string_view>

#include "results/results.hpp"
#include "support/files.hpp"

namespace ksweep {

enum class Builds { kept, dropped };

/// A sweep with more shards than shapes leaves some without any.
enum class EmptyShard { refused, taken };

/// Only the keys that every results file has are needed. All shapes get their axes in the order of
/// `default_shape`. Throws InputError for a truncated or foreign file.
Results read_results(const fs::path& file, Builds builds = Builds::kept,
                     EmptyShard empty_shard = EmptyShard::refused);

/// The inverse of `shape_record`.
ShapeResult read_shape_record(std::string_view record);

}  // namespace ksweep
