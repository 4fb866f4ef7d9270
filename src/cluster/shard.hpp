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

/// Leaves the sweep only that shard's shapes, and says which they are. Shapes are dealt like cards,
/// since neighbours cost alike.
Shards keep_shard(const Shard& shard, Sweep& sweep);

}  // namespace ksweep
