#include <cupti_callbacks.h>

#include <mutex>

#include "compile/cuda/toolkit.hpp"
#include "device/cuda/cuda_device.hpp"
#include "device/cuda/gpu_timer.hpp"
#include "device/cupti/activity.hpp"
#include "device/kernel_records.hpp"
#include "device/tasks.hpp"
#include "support/error.hpp"

namespace ksweep {
namespace {

SharedLibrary load_cupti() {
  require_driver_for("cupti");
  return load_toolkit_library(
      "cupti", "CUPTI is missing; install it with the CUDA toolkit, or pass --timer events");
}

KernelRecord record_of(const KernelActivity& activity) {
  using Origin = KernelRecord::Origin;
  const std::string_view name = activity.name == nullptr ? "" : activity.name;
  const Origin origin = !name.starts_with(own_kernel_prefix) ? Origin::variant
                        : name.ends_with("begin_sample")     ? Origin::sample_marker
                                                             : Origin::housekeeping;
  return {origin, activity.correlationId, activity.start, activity.end,
          static_cast<std::size_t>(activity.blockX - 1)};
}

template <typename Activity>
KernelRecord transfer_of(const CUpti_Activity* activity) {
  const auto& transfer = *reinterpret_cast<const Activity*>(activity);
  return {KernelRecord::Origin::transfer, transfer.correlationId, transfer.start, transfer.end};
}

class CuptiTimer : public GpuTimer {
 public:
  CuptiTimer() { check(recorder_.start(nullptr)); }

  bool sees_host_gaps(std::size_t launches) const override { return launches > 1; }
  void begin_sample(CUstream /*stream*/) override {}
  void begin_launcher_sample(CUstream /*stream*/) override {
    if (std::exchange(records_transfers_, true)) return;
    check(recorder_.enable(CUPTI_ACTIVITY_KIND_MEMSET));
    check(recorder_.enable(CUPTI_ACTIVITY_KIND_MEMCPY));
  }
  void end_sample(CUstream /*stream*/, std::size_t launches) override {
    launches_.push_back(launches);
  }

  std::vector<std::optional<double>> collect() override {
    // Forced, so that no record is held back and taken for one of the next batch. The stream is
    // idle, so each is complete.
    check(recorder_.flush(true));
    const std::size_t dropped = recorder_.take_dropped();
    const std::lock_guard lock(mutex_);
    if (dropped > 0) records_.clear();
    return times_from_records(std::exchange(records_, {}), std::exchange(launches_, {}));
  }

 private:
  void keep(const CUpti_Activity& activity) {
    const std::lock_guard lock(mutex_);
    if (activity.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      records_.push_back(record_of(reinterpret_cast<const KernelActivity&>(activity)));
    } else if (activity.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      records_.push_back(transfer_of<CUpti_ActivityMemset4>(&activity));
    } else if (activity.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      records_.push_back(transfer_of<CopyActivity>(&activity));
    }
  }

  void check(CUptiResult result) const {
    if (result == CUPTI_SUCCESS) return;
    const bool is_taken = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    throw MachineError("the CUPTI timer failed with {}; {}pass --timer events",
                       recorder_.error_name(result),
                       is_taken ? "a profiler or debugger holds it: run without that, or " : "");
  }

  ActivityRecorder recorder_{load_cupti().handle(),
                             [this](const CUpti_Activity& activity) { keep(activity); }};
  bool records_transfers_ = false;
  std::mutex mutex_;
  std::vector<KernelRecord> records_;
  std::vector<std::size_t> launches_;
};

}  // namespace

fs::path cupti_library() { return load_cupti().path(); }

std::unique_ptr<GpuTimer> make_cupti_timer() { return std::make_unique<CuptiTimer>(); }

}  // namespace ksweep
