// Stands in for the CUDA device in a build without the toolkit.

#include "compile/cuda/absent.hpp"
#include "device/cuda/cuda_device.hpp"

namespace ksweep {

std::unique_ptr<Device> make_cuda_device(Heartbeat& /*heartbeat*/, Timer /*timer*/) {
  refuse_without_cuda();
}
fs::path cupti_library() { refuse_without_cuda(); }
Source cuda_support_source() { refuse_without_cuda(); }
Source cuda_probe_source() { refuse_without_cuda(); }

}  // namespace ksweep
