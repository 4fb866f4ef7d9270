// Stands in for the CUDA compilers in a build without the toolkit.

#include "compile/cuda/absent.hpp"

#include "compile/cuda/cuda_compiler.hpp"
#include "compile/cuda/nvrtc_process.hpp"
#include "compile/cuda/toolkit.hpp"

namespace ksweep {

fs::path find_nvcc() { return {}; }

std::unique_ptr<Compiler> make_cuda_compiler(const std::string& /*architecture*/) {
  refuse_without_cuda();
}

int run_nvrtc_process(const fs::path& /*folder*/) { refuse_without_cuda(); }

}  // namespace ksweep
