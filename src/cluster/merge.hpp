#pragma once

#include "model/results.hpp"

namespace ksweep {

struct Merged {
  Results results;
  std::vector<std::size_t> missing_shards;
};

/// Joins shards in their sweep's order, or other results in the order given. Throws InputError for
/// a repeated shard or shape, and for parts that were not measured alike. The shapes of a part with
/// another search or compiler than the first get a warning.
Merged merge_results(std::vector<ResultsFile> parts);

}  // namespace ksweep
