#include "worker/exact_buffers.hpp"

#include <unistd.h>

#include <bit>

namespace ksweep {

bool runs_under_sanitizer() {
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (std::string_view(*variable).starts_with("NV_SANITIZER_")) return true;
  }
  return false;
}

ExactBuffers::ExactBuffers(Workspace& workspace)
    : workspace_(&workspace), layout_(workspace.buffers(), 0) {
  Device& device = workspace.device();
  memory_.push_back(device.allocate(sizeof(Chunk)));
  for (std::size_t i = 0; i < layout_.offsets.size(); ++i) {
    // Tasks work on whole chunks.
    const std::uint64_t chunks = chunk_count(set_bytes(nullptr, workspace.buffers()[i].bytes(), 0));
    const std::uint64_t bytes = std::max<std::uint64_t>(chunks, 1) * sizeof(Chunk);
    if (!memory_.emplace_back(device.allocate(bytes)))
      throw OutOfMemory(bytes, device.free_bytes());
    layout_.offsets[i] = std::bit_cast<std::uint64_t>(memory_.back().get()) -
                         std::bit_cast<std::uint64_t>(memory_.front().get());
  }
}

void ExactBuffers::copy(const BufferSet& from, const BufferSet& to) const {
  std::vector<Task> tasks;
  for (const BufferPlan& buffer : workspace_->buffers())
    tasks.push_back(copy_bytes(to[tasks.size()], from[tasks.size()], buffer.bytes()));
  workspace_->device().apply(tasks, nullptr);
  workspace_->tally({});
}

}  // namespace ksweep
