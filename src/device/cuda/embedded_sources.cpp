#include "device/cuda/cuda_device.hpp"

namespace ksweep {

Source cuda_support_source() {
  return {.file = "ksweep_support.cu", .text =
#include "support_kernels.inc"
  };
}

Source cuda_probe_source() {
  return {.file = "ksweep_probes.cu", .text =
#include "probe_kernels.inc"
  };
}

}  // namespace ksweep
