#include "worker/buffer_set.hpp"

namespace ksweep {

Layout::Layout(const std::vector<BufferPlan>& buffers, std::uint64_t gap,
               bool (*holds)(const BufferPlan&)) {
  // What PyTorch's allocator gives, and enough for any vector load or bulk copy.
  constexpr std::uint64_t alignment = 512;
  for (const BufferPlan& buffer : buffers) {
    offsets.push_back(bytes + gap);
    if (holds != nullptr && !holds(buffer)) continue;
    bytes += (buffer.bytes() + alignment - 1) / alignment * alignment + 2 * gap;
  }
}

Task set_bytes(unsigned char* data, std::uint64_t bytes, unsigned char pattern) {
  return {.kind = TaskKind::set, .pattern = pattern, .data = data, .end = bytes};
}

Task copy_bytes(unsigned char* destination, const unsigned char* source, std::uint64_t bytes) {
  return {.kind = TaskKind::copy, .data = destination, .other = source, .end = bytes};
}

Task element_task(TaskKind kind, const BufferPlan& buffer, unsigned char* data) {
  return {.kind = kind, .format = format_of(buffer.type), .data = data, .end = buffer.elements};
}

}  // namespace ksweep
