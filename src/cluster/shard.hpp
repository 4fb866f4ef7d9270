#pragma once

#include <functional>

#include "config/sweep.hpp"
#include "model/results.hpp"

namespace ksweep {

struct Shard {
  std::size_t index = 0;
  std::size_t count = 1;
};

using Variables = std::function<std::optional<std::string>(const char* name)>;

/// From "I/N", or for "auto" from a scheduler's variables. Throws InputError.
Shard read_shard(const std::string& flag, const Variables& variables);

/// One of the ranks that a launcher started on this node.
struct NodeRank {
  std::size_t index = 0;
  std::size_t count = 1;
  std::size_t own_gpus = 0;  ///< How many the launcher is known to have given it alone.

  /// Its share of the GPUs that it sees, which are at least one.
  std::vector<std::size_t> gpus_among(std::size_t visible) const;
  /// Whether that share may be another rank's too.
  bool may_share(std::size_t visible) const { return visible > own_gpus && index >= visible; }
};

/// Nothing for a process that is alone on its node. Throws InputError.
std::optional<NodeRank> rank_on_node(const Variables& variables);

/// Leaves the sweep only that shard's shapes, and says which they are. Shapes are dealt like cards,
/// since neighbours cost alike. From ranges, each shard draws its own.
Shards keep_shard(const Shard& shard, Sweep& sweep);

}  // namespace ksweep
