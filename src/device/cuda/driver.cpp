#include "device/cuda/driver.hpp"

#include "compile/cuda/toolkit.hpp"
#include "device/device.hpp"
#include "support/error.hpp"

namespace ksweep {
namespace {

// The errors that every later call returns too.
bool breaks_context(CUresult result) {
  return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
         result == CUDA_ERROR_ASSERT || result == CUDA_ERROR_UNKNOWN ||
         (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED) ||
         static_cast<int>(result) == 721;  // Leaked tensor memory; older headers lack its name.
}

}  // namespace

SharedLibrary load_recent_driver() {
  SharedLibrary library = load_driver_library(
      "CUDA sweeps need an NVIDIA GPU, but no driver is installed; install one (a container needs "
      "--gpus all), or use `ksweep check` or a sweep whose target is \"host\"");
  // The toolkit's stub of the driver gives no version, and cuInit says what it is.
  int version = 0;
  if (KSWEEP_FUNCTION(cuDriverGetVersion)(&version) == CUDA_SUCCESS && version < 12040) {
    throw MachineError(
        "the driver supports CUDA {}.{}, and ksweep needs 12.4; upgrade it to 550 or later",
        version / 1000, version % 1000 / 10);
  }
  return library;
}

std::string Driver::describe(CUresult result) const {
  const char* name = nullptr;
  const char* meaning = nullptr;
  if (cuGetErrorName(result, &name) != CUDA_SUCCESS ||
      cuGetErrorString(result, &meaning) != CUDA_SUCCESS) {
    return fmt::format("CUDA error {}", static_cast<int>(result));
  }
  return fmt::format("{} ({})", meaning, name);
}

void Driver::check(CUresult result, std::string_view doing) const {
  if (breaks_context(result)) throw DeviceFault(describe(result));
  if (result != CUDA_SUCCESS) throw IoError("CUDA failed {}: {}", doing, describe(result));
}

void Driver::check_variant(CUresult result, std::string_view doing) const {
  if (breaks_context(result)) throw DeviceFault(describe(result));
  if (result != CUDA_SUCCESS) {
    throw LaunchFailure(fmt::format("{} failed: {}", doing, describe(result)));
  }
}

}  // namespace ksweep
