#pragma once

#include "device/cuda/support_kernels.hpp"

namespace ksweep {

/// Empties or dirties the GPU's L2 before a sample.
class L2Control {
 public:
  /// The GPU must be open. Throws MachineError when its memory is full.
  explicit L2Control(Gpu& gpu);

  /// Leaves only clean lines of a spare buffer.
  void evict(SupportKernels& support);

  /// Leaves it full of dirty lines.
  void overwrite();

  /// Code has run that may have loaded lines as evict_last.
  void suspect_pinned_lines() { lines_may_be_pinned_ = true; }

 private:
  void release_pinned_lines();
  void clear_spare(std::size_t bytes);

  Gpu* gpu_;
  std::uint64_t l2_bytes_;
  Memory spare_;
  bool lines_may_be_pinned_ = false;
};

}  // namespace ksweep
