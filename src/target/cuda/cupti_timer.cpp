#include <cupti_activity.h>
#include <cupti_callbacks.h>

#include <cstdlib>
#include <mutex>

#include "build/cuda/toolkit.hpp"
#include "support/error.hpp"
#include "target/cuda/cuda_device.hpp"
#include "target/cuda/gpu_timer.hpp"
#include "target/kernel_records.hpp"

namespace ksweep {
namespace {

#if CUDA_VERSION >= 13000
using KernelActivity = CUpti_ActivityKernel10;
using CopyActivity = CUpti_ActivityMemcpy6;
#else
using KernelActivity = CUpti_ActivityKernel9;
using CopyActivity = CUpti_ActivityMemcpy5;
#endif

struct Cupti {
  SharedLibrary library = load_toolkit_library(
      "cupti", "CUPTI is missing; install it with the CUDA toolkit, or pass --timer events");

  KSWEEP_IMPORT(cuptiGetResultString);
  KSWEEP_IMPORT(cuptiSubscribe);
  KSWEEP_IMPORT(cuptiActivityRegisterCallbacks);
  KSWEEP_IMPORT(cuptiActivityEnable);
  KSWEEP_IMPORT(cuptiActivityFlushAll);
  KSWEEP_IMPORT(cuptiActivityGetNextRecord);
  KSWEEP_IMPORT(cuptiActivityGetNumDroppedRecords);
};

KernelRecord record_of(const KernelActivity& activity) {
  using Origin = KernelRecord::Origin;
  const std::string_view name = activity.name == nullptr ? "" : activity.name;
  const Origin origin = name == "ksweep_begin_sample" ? Origin::sample_marker
                        : name.starts_with("ksweep_") ? Origin::housekeeping
                                                      : Origin::variant;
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
  CuptiTimer() {
    instance = this;
    CUpti_SubscriberHandle subscriber = nullptr;
    check(cupti_.cuptiSubscribe(&subscriber, nullptr, nullptr));
    check(cupti_.cuptiActivityRegisterCallbacks(lend_buffer, take_buffer));
    // The other kind, KERNEL, serialises the GPU and adds 2 µs to every record.
    check(cupti_.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  }

  bool sees_host_gaps(std::size_t launches) const override { return launches > 1; }
  void begin_sample(CUstream /*stream*/) override {}
  void begin_launcher_sample(CUstream /*stream*/) override {
    if (std::exchange(records_transfers_, true)) return;
    check(cupti_.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET));
    check(cupti_.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY));
  }
  void end_sample(CUstream /*stream*/, std::size_t launches) override {
    launches_.push_back(launches);
  }

  std::vector<std::optional<double>> collect() override {
    // Forced, so that no record is held back and taken for one of the next batch. The stream is
    // idle, so each is complete.
    check(cupti_.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    std::size_t dropped = 0;
    check(cupti_.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped));
    const std::lock_guard lock(mutex_);
    if (dropped > 0) records_.clear();
    return times_from_records(std::exchange(records_, {}), std::exchange(launches_, {}));
  }

 private:
  // CUPTI's callbacks take no pointer of ours.
  static inline CuptiTimer* instance = nullptr;

  static void lend_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
    *size = 1 << 20;
    *buffer = static_cast<std::uint8_t*>(std::aligned_alloc(8, *size));
    *most_records = 0;
  }

  static void take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                          std::size_t /*size*/, std::size_t filled) {
    const std::lock_guard lock(instance->mutex_);
    CUpti_Activity* activity = nullptr;
    while (instance->cupti_.cuptiActivityGetNextRecord(buffer, filled, &activity) ==
           CUPTI_SUCCESS) {
      if (activity->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        instance->records_.push_back(record_of(*reinterpret_cast<KernelActivity*>(activity)));
      } else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        instance->records_.push_back(transfer_of<CUpti_ActivityMemset4>(activity));
      } else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        instance->records_.push_back(transfer_of<CopyActivity>(activity));
      }
    }
    std::free(buffer);
  }

  void check(CUptiResult result) const {
    if (result == CUPTI_SUCCESS) return;
    const char* name = "an unknown error";
    cupti_.cuptiGetResultString(result, &name);
    const bool is_taken = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    throw MachineError("the CUPTI timer failed with {}; {}pass --timer events", name,
                       is_taken ? "a profiler or debugger holds it: run without that, or " : "");
  }

  Cupti cupti_;
  bool records_transfers_ = false;
  std::mutex mutex_;
  std::vector<KernelRecord> records_;
  std::vector<std::size_t> launches_;
};

}  // namespace

fs::path cupti_library() { return Cupti().library.path(); }

std::unique_ptr<GpuTimer> make_cupti_timer() { return std::make_unique<CuptiTimer>(); }

}  // namespace ksweep
