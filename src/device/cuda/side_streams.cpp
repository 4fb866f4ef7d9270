#include "device/cuda/side_streams.hpp"

namespace ksweep {

SideStreams::SideStreams(const Gpu& gpu)
    : gpu_(&gpu),
      driver_(&gpu.driver()),
      record_context_(
          reinterpret_cast<ContextEventCall>(driver_->library.find("cuCtxRecordEvent"))),
      context_waits_(reinterpret_cast<ContextEventCall>(driver_->library.find("cuCtxWaitEvent"))) {
  driver_->check(driver_->cuCtxGetCurrent(&context_), "finding the context");
  driver_->check(driver_->cuEventCreate(&event_, CU_EVENT_DISABLE_TIMING), "making an event");
  // Non-blocking, so that work on the default stream runs, and does not end the capture.
  driver_->check(driver_->cuStreamCreate(&captured_, CU_STREAM_NON_BLOCKING), "making a stream");
}

void SideStreams::fork() const {
  if (context_waits_ == nullptr) return;
  driver_->check(driver_->cuEventRecord(event_, gpu_->stream()), "recording an event");
  driver_->check(context_waits_(context_, event_), "ordering the streams");
}

void SideStreams::join() const {
  if (record_context_ == nullptr) return;
  driver_->check(record_context_(context_, event_), "recording an event");
  driver_->check(driver_->cuStreamWaitEvent(gpu_->stream(), event_, 0), "joining the streams");
}

Capture SideStreams::capture(const std::function<void(CUstream)>& launch) const {
  driver_->check(driver_->cuStreamBeginCapture(captured_, CU_STREAM_CAPTURE_MODE_RELAXED),
                 "capturing a stream");
  launch(captured_);
  CUgraph graph = nullptr;
  const CUresult result = driver_->cuStreamEndCapture(captured_, &graph);
  if (result == CUDA_SUCCESS) driver_->cuGraphDestroy(graph);
  gpu_->wait_for_all_streams();
  if (result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED) return Capture::unjoined;
  return result == CUDA_SUCCESS ? Capture::joined : Capture::refused;
}

}  // namespace ksweep
