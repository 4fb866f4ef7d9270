// Stands in for the CUDA target in a build without the toolkit.

#include "build/cuda/cuda_compiler.hpp"
#include "build/cuda/nvrtc_process.hpp"
#include "build/cuda/toolkit.hpp"
#include "support/error.hpp"
#include "target/cuda/cuda_device.hpp"

namespace ksweep {
namespace {

[[noreturn]] void refuse() {
  throw MachineError(
      "this sweep needs an NVIDIA GPU, but ksweep was built without CUDA; install the CUDA "
      "toolkit and build it again, or run a sweep whose target is \"host\"");
}

}  // namespace

std::unique_ptr<Device> make_cuda_device(Pulse& /*pulse*/, Timer /*timer*/) { refuse(); }
fs::path find_nvcc() { return {}; }
fs::path cupti_library() { refuse(); }
Source cuda_support_source() { refuse(); }
Source cuda_probe_source() { refuse(); }
std::unique_ptr<Compiler> make_cuda_compiler(const std::string& /*architecture*/) { refuse(); }
int run_nvrtc_process(const fs::path& /*folder*/) { refuse(); }

}  // namespace ksweep
