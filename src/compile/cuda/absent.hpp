#pragma once

#include "support/error.hpp"

namespace ksweep {

[[noreturn]] inline void refuse_without_cuda() {
  throw MachineError(
      "this sweep needs an NVIDIA GPU, but ksweep was built without CUDA; install the CUDA "
      "toolkit and build it again, or run a sweep whose target is \"host\"");
}

}  // namespace ksweep
