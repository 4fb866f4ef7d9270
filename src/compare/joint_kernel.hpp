#pragma once

#include "model/results.hpp"
#include "space/space.hpp"

namespace ksweep {

/// Two sides' kernels as one, so that their variants can take turns on the same memory. A buffer
/// is shared when all that makes its contents is the same. Others stay apart, and are filled from
/// the same seed. It has no reference.
class JointKernel {
 public:
  /// `shape` holds the axes of both.
  JointKernel(const Kernel& a, const Kernel& b, const Scope& shape);

  const Kernel& kernel() const { return apart_[0] != nullptr ? *apart_[0] : kernel_; }

  /// `side` is 0 for A and 1 for B.
  Candidate candidate(std::size_t side, const VariantName& name) const;

 private:
  Kernel kernel_;
  std::array<const Kernel*, 2> apart_ =
      {};  // Commands, and sides with `prepare` or `layout`, keep their own.
};

}  // namespace ksweep
