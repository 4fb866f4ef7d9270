#include "device/cuda/l2_control.hpp"

#include <utility>

#include "support/error.hpp"

namespace ksweep {

// A read of 1 x L2 still leaves dirty lines behind; 2 x leaves none.
L2Control::L2Control(Gpu& gpu)
    : gpu_(&gpu), l2_bytes_(gpu.facts().l2_bytes), spare_(allocate_zeros(2 * l2_bytes_)) {}

Memory L2Control::allocate_zeros(std::uint64_t bytes) {
  Memory memory = gpu_->allocate(bytes);
  if (!memory) throw MachineError("the GPU's memory is full; see with nvidia-smi what holds it");
  clear(memory.get(), bytes);
  return memory;
}

std::span<unsigned char> L2Control::weights_of(std::size_t layer) {
  constexpr std::size_t rotation = 8;
  const auto bytes = static_cast<std::uint64_t>(neighbour_share_of_l2 * l2_bytes_ / 512) * 512;
  if (!weights_) weights_ = allocate_zeros(rotation * bytes);
  return {weights_.get() + layer % rotation * bytes, bytes};
}

void L2Control::evict(SupportKernels& support) {
  release_pinned_lines();
  support.read_zeros(spare_.get(), 2 * l2_bytes_);
}

void L2Control::overwrite() {
  release_pinned_lines();
  clear(spare_.get(), l2_bytes_);
}

// Lines loaded as evict_last outlast any flush. Releasing them is no stream operation, so it
// costs a wait; only code with such policies pays it.
void L2Control::release_pinned_lines() {
  if (!std::exchange(lines_may_be_pinned_, false)) return;
  gpu_->wait();
  const CUresult result = gpu_->driver().cuCtxResetPersistingL2Cache();
  if (result != CUDA_ERROR_NOT_SUPPORTED) gpu_->driver().check(result, "releasing pinned L2 lines");
}

void L2Control::clear(unsigned char* memory, std::uint64_t bytes) {
  gpu_->driver().check(gpu_->driver().cuMemsetD8Async(address_of(memory), 0, bytes, gpu_->stream()),
                       "overwriting L2");
}

}  // namespace ksweep
