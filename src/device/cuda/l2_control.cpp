#include "device/cuda/l2_control.hpp"

#include <utility>

#include "support/error.hpp"

namespace ksweep {

// A read of 1 x L2 still leaves dirty lines behind; 2 x leaves none.
L2Control::L2Control(Gpu& gpu)
    : gpu_(&gpu), l2_bytes_(gpu.facts().l2_bytes), spare_(gpu.allocate(2 * l2_bytes_)) {
  if (!spare_) throw MachineError("the GPU's memory is full; see with nvidia-smi what holds it");
  clear_spare(2 * l2_bytes_);
}

void L2Control::evict(SupportKernels& support) {
  release_pinned_lines();
  support.read_zeros(spare_.get(), 2 * l2_bytes_);
}

void L2Control::overwrite() {
  release_pinned_lines();
  clear_spare(l2_bytes_);
}

// Lines loaded as evict_last outlast any flush. Releasing them is no stream operation, so it
// costs a wait; only code with such policies pays it.
void L2Control::release_pinned_lines() {
  if (!std::exchange(lines_may_be_pinned_, false)) return;
  gpu_->wait();
  const CUresult result = gpu_->driver().cuCtxResetPersistingL2Cache();
  if (result != CUDA_ERROR_NOT_SUPPORTED) gpu_->driver().check(result, "releasing pinned L2 lines");
}

void L2Control::clear_spare(std::size_t bytes) {
  gpu_->driver().check(
      gpu_->driver().cuMemsetD8Async(address_of(spare_.get()), 0, bytes, gpu_->stream()),
      "overwriting L2");
}

}  // namespace ksweep
