#pragma once

#include <map>

#include "device/device.hpp"

namespace ksweep {

class OutOfMemory : public std::runtime_error {
 public:
  OutOfMemory(std::uint64_t needed, std::uint64_t available);
};

/// Keeps the blocks that shapes have given back. The next shape that fits gets the same addresses.
class MemoryPool {
 public:
  explicit MemoryPool(Device& device) : device_(&device) {}

  /// A block for each size, which comes back when it is dropped. Larger blocks save allocating and
  /// freeing (the driver wipes freed memory in the background, which slows the next milliseconds of
  /// kernels), but hide a write far past a buffer. Throws OutOfMemory.
  std::vector<Memory> take(const std::vector<std::uint64_t>& sizes, bool may_be_larger);

 private:
  Memory lend(std::uint64_t bytes, Memory block);
  std::uint64_t spare_bytes() const;

  Device* device_;
  std::multimap<std::uint64_t, Memory> spare_;
};

}  // namespace ksweep
