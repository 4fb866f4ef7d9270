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
  bool suspects_pinned_lines() const { return lines_may_be_pinned_; }

  /// Zeros for a layer's neighbour to stream, which none of the last few layers has read.
  std::span<unsigned char> weights_of(std::size_t layer);

 private:
  void release_pinned_lines();
  Memory allocate_zeros(std::uint64_t bytes);
  void clear(unsigned char* memory, std::uint64_t bytes);

  Gpu* gpu_;
  std::uint64_t l2_bytes_;
  Memory spare_;
  Memory weights_;
  bool lines_may_be_pinned_ = false;
};

}  // namespace ksweep
