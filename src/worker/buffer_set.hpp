#pragma once

#include <vector>

#include "device/device.hpp"

namespace ksweep {

/// Where each buffer lies in one block of memory.
struct Layout {
  /// Each buffer has `gap` bytes before it and at least as many after it. One that `holds` refuses
  /// takes no room.
  Layout(const std::vector<BufferPlan>& buffers, std::uint64_t gap,
         bool (*holds)(const BufferPlan&) = nullptr);

  std::vector<std::uint64_t> offsets;
  std::uint64_t bytes = 0;
};

/// One copy of a shape's buffers.
struct BufferSet {
  unsigned char* base = nullptr;
  const Layout* layout = nullptr;

  unsigned char* operator[](std::size_t buffer) const { return base + layout->offsets[buffer]; }
  std::span<unsigned char> memory() const { return {base, layout->bytes}; }
};

Task set_bytes(unsigned char* data, std::uint64_t bytes, unsigned char pattern);
Task copy_bytes(unsigned char* destination, const unsigned char* source, std::uint64_t bytes);

/// A task on every element of a buffer.
Task element_task(TaskKind kind, const BufferPlan& buffer, unsigned char* data);

}  // namespace ksweep
