#include "device/scripted/script.hpp"
#include "support/process.hpp"
#include "targets/native/native_target.hpp"

namespace ksweep {
namespace {

template <DeviceKind Kind>
std::unique_ptr<Target> make_native(const Kernel& /*kernel*/, const TargetOptions& options,
                                    TimeLedger& ledger, const Target* sibling) {
  return std::make_unique<NativeTarget>(Kind, options, ledger,
                                        static_cast<const NativeTarget*>(sibling));
}

}  // namespace

const TargetType& cuda_target_type() {
  static const TargetType type = {
      .name = "cuda",
      .programs = ProgramKind::gpu_kernels,
      .timers = {Timer::cupti, Timer::events},
      .has_counters = true,
      .debug_flag = "-lineinfo",
      .gpu_use = [](const Kernel& /*kernel*/) { return GpuUse::required; },
      .make = make_native<DeviceKind::cuda>};
  return type;
}

const TargetType& host_target_type() {
  static const TargetType type = {.name = "host",
                                  .programs = ProgramKind::host_functions,
                                  .timers = {Timer::clock},
                                  .debug_flag = "-g",
                                  .gpu_use = [](const Kernel& /*kernel*/) { return GpuUse::none; },
                                  .make = environment_variable(device_script_variable)
                                              ? make_native<DeviceKind::scripted>
                                              : make_native<DeviceKind::host>};
  return type;
}

}  // namespace ksweep
