#include "worker/memory_pool.hpp"

#include <fmt/format.h>

#include <numeric>

#include "support/units.hpp"

namespace ksweep {

OutOfMemory::OutOfMemory(std::uint64_t needed, std::uint64_t available)
    : std::runtime_error(
          fmt::format("it needs {} of memory, with the copies for verification, and {} is free",
                      format_bytes(needed), format_bytes(available))) {}

Memory MemoryPool::lend(std::uint64_t bytes, Memory block) {
  const auto free = block.get_deleter();
  return {block.release(), [this, bytes, free](unsigned char* memory) {
            spare_.emplace(bytes, Memory(memory, free));
          }};
}

std::uint64_t MemoryPool::spare_bytes() const {
  std::uint64_t bytes = 0;
  for (const auto& block : spare_) bytes += block.first;
  return bytes;
}

std::vector<Memory> MemoryPool::take(const std::vector<std::uint64_t>& sizes, bool may_be_larger) {
  std::vector<Memory> blocks;
  for (const std::uint64_t bytes : sizes) {
    const auto found = may_be_larger ? spare_.lower_bound(bytes) : spare_.find(bytes);
    if (found == spare_.end()) break;
    blocks.push_back(lend(found->first, std::move(found->second)));
    spare_.erase(found);
  }
  if (blocks.size() == sizes.size()) return blocks;

  // Room for code, stacks, tallies and profiler buffers.
  constexpr std::uint64_t reserve = 128 << 20;
  constexpr std::size_t most_spare_blocks = 24;
  const std::uint64_t needed = std::accumulate(sizes.begin(), sizes.end(), reserve);
  std::uint64_t available = may_be_larger ? device_->free_bytes() : 0;
  if (needed + spare_bytes() > available / 4) {
    blocks.clear();
    spare_.clear();
    available = device_->free_bytes();
  }
  while (spare_.size() > most_spare_blocks) spare_.erase(spare_.begin());
  while (blocks.size() < sizes.size()) {
    const std::uint64_t bytes = sizes[blocks.size()];
    Memory block = needed <= available ? device_->allocate(bytes + sizeof(Chunk)) : nullptr;
    if (!block) throw OutOfMemory(needed, available);
    blocks.push_back(lend(bytes, std::move(block)));
  }
  return blocks;
}

}  // namespace ksweep
