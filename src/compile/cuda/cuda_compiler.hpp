#pragma once

#include "compile/compiler.hpp"

namespace ksweep {

/// Builds kernels with NVRTC or nvcc and launchers with nvcc, and takes prebuilt code as it is.
/// `architecture` is a name such as "sm_90a". Throws MachineError without NVRTC.
std::unique_ptr<Compiler> make_cuda_compiler(const std::string& architecture);

}  // namespace ksweep
