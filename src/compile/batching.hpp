#pragma once

#include <cstddef>
#include <vector>

// How a unit's entries are shared among runs of the compiler.
namespace ksweep {

/// The number of batches for a unit of `entries`, whose source has `source_entries` to build in
/// all its units. Sources differ tenfold in what an entry costs, so each one is spread over all
/// cores by itself: then no batch outlasts the others by much.
std::size_t batch_count(std::size_t entries, std::size_t source_entries, std::size_t cores);

/// Deals the positions below `entries` into batches that should cost about the same.
std::vector<std::vector<std::size_t>> deal(std::size_t entries, std::size_t batches);

}  // namespace ksweep
