#include "device/cuda/gpu_timer.hpp"

namespace ksweep {
namespace {

class EventTimer : public GpuTimer {
 public:
  explicit EventTimer(const Driver& driver) : driver_(&driver) {}

  bool sees_host_gaps(std::size_t /*launches*/) const override { return true; }
  void begin_sample(CUstream stream) override { record(stream); }
  void end_sample(CUstream stream, std::size_t /*launches*/) override { record(stream); }

  std::vector<std::optional<double>> collect() override {
    std::vector<std::optional<double>> times;
    for (std::size_t i = 0; i + 1 < used_; i += 2) {
      float milliseconds = 0;
      driver_->check(driver_->elapsed_time(&milliseconds, events_[i], events_[i + 1]),
                     "reading an event");
      times.push_back(milliseconds > 0 ? std::optional(milliseconds * 1e3) : std::nullopt);
    }
    used_ = 0;
    return times;
  }

 private:
  void record(CUstream stream) {
    if (used_ == events_.size()) {
      driver_->check(driver_->cuEventCreate(&events_.emplace_back(), CU_EVENT_DEFAULT),
                     "making an event");
    }
    driver_->check(driver_->cuEventRecord(events_[used_++], stream), "recording an event");
  }

  const Driver* driver_;
  std::vector<CUevent> events_;
  std::size_t used_ = 0;
};

}  // namespace

std::unique_ptr<GpuTimer> make_event_timer(const Driver& driver) {
  return std::make_unique<EventTimer>(driver);
}

}  // namespace ksweep
