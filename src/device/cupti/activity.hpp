#pragma once

#include <cupti.h>
#include <dlfcn.h>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <string>

// CUPTI's activity records, for the timer and for the injected library. The latter links nothing
// else of ksweep, so this is a header alone.
namespace ksweep {

// Later versions of a record add fields only at its end, so these read any CUPTI of CUDA 12 or 13.
#if CUDA_VERSION >= 13000
using KernelActivity = CUpti_ActivityKernel10;
using CopyActivity = CUpti_ActivityMemcpy6;
#else
using KernelActivity = CUpti_ActivityKernel9;
using CopyActivity = CUpti_ActivityMemcpy5;
#endif

#define KSWEEP_CUPTI(name) reinterpret_cast<decltype(&(name))>(dlsym(library_, #name))

/// One per process, never destroyed: CUPTI calls back until the process is gone.
class ActivityRecorder {
 public:
  using Visit = std::function<void(const CUpti_Activity&)>;

  /// `library` is CUPTI's handle from dlopen. On any thread, `visit` gets each record of a buffer,
  /// and then `end_buffer` is called.
  ActivityRecorder(
      void* library, Visit visit, std::function<void()> end_buffer = [] {})
      : library_(library), visit_(std::move(visit)), end_buffer_(std::move(end_buffer)) {
    instance = this;
  }

  /// Takes CUPTI and starts recording kernels. `on_driver_call` may be null.
  CUptiResult start(CUpti_CallbackFunc on_driver_call) const {
    CUpti_SubscriberHandle subscriber = nullptr;
    CUptiResult result = KSWEEP_CUPTI(cuptiSubscribe)(&subscriber, on_driver_call, nullptr);
    if (result == CUPTI_SUCCESS && on_driver_call != nullptr)
      result = KSWEEP_CUPTI(cuptiEnableDomain)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    if (result == CUPTI_SUCCESS)
      result = KSWEEP_CUPTI(cuptiActivityRegisterCallbacks)(lend_buffer, take_buffer);
    // The other kind, KERNEL, serialises the GPU and adds 2 µs to every record.
    return result == CUPTI_SUCCESS ? enable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) : result;
  }

  CUptiResult enable(CUpti_ActivityKind kind) const {
    return KSWEEP_CUPTI(cuptiActivityEnable)(kind);
  }

  /// Delivers the finished records. A forced flush also delivers buffers with unfinished ones.
  CUptiResult flush(bool is_forced) const {
    return KSWEEP_CUPTI(cuptiActivityFlushAll)(is_forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  }

  /// The records that found no room since the last call.
  std::size_t take_dropped() const {
    std::size_t dropped = 0;
    KSWEEP_CUPTI(cuptiActivityGetNumDroppedRecords)(nullptr, 0, &dropped);
    return dropped;
  }

  std::string error_name(CUptiResult result) const {
    const char* name = "an unknown error";
    KSWEEP_CUPTI(cuptiGetResultString)(result, &name);
    return name;
  }

 private:
  // CUPTI's callbacks take no pointer of ours.
  static inline ActivityRecorder* instance = nullptr;

  static void lend_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
    *size = 1 << 20;
    *buffer = static_cast<std::uint8_t*>(std::aligned_alloc(8, *size));
    *most_records = 0;
  }

  static void take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                          std::size_t /*size*/, std::size_t filled) {
    instance->deliver(buffer, filled);
    std::free(buffer);
  }

  void deliver(std::uint8_t* buffer, std::size_t filled) const {
    const auto next_record = KSWEEP_CUPTI(cuptiActivityGetNextRecord);
    for (CUpti_Activity* record = nullptr; next_record(buffer, filled, &record) == CUPTI_SUCCESS;)
      visit_(*record);
    end_buffer_();
  }

  void* library_;
  Visit visit_;
  std::function<void()> end_buffer_;
};

#undef KSWEEP_CUPTI

}  // namespace ksweep
