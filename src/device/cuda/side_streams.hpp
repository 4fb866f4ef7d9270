#pragma once

#include "device/cuda/gpu.hpp"

namespace ksweep {

/// Deals with the work that a launcher puts on streams other than the one that it was given.
class SideStreams {
 public:
  /// The GPU must be open.
  explicit SideStreams(const Gpu& gpu);

  /// Work on any stream, from now on, waits for what is queued on ksweep's.
  void fork() const;

  /// ksweep's stream waits for what is queued on any other.
  void join() const;

  /// Calls `launch` with a stream that is being captured, and throws the graph away.
  Capture capture(const std::function<void(CUstream)>& launch) const;

 private:
  using ContextEventCall = CUresult (*)(CUcontext, CUevent);

  const Gpu* gpu_;
  const Driver* driver_;
  // Null before CUDA 12.5.
  ContextEventCall record_context_;
  ContextEventCall context_waits_;
  CUcontext context_ = nullptr;
  CUevent event_ = nullptr;
  CUstream captured_ = nullptr;
};

}  // namespace ksweep
