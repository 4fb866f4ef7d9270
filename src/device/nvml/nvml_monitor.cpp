#include "device/nvml/nvml_monitor.hpp"

#include <condition_variable>
#include <optional>
#include <thread>
#include <utility>

#include "device/nvml/nvml.hpp"
#include "support/error.hpp"

namespace ksweep {
namespace {

constexpr auto poll_interval = std::chrono::milliseconds(20);
constexpr int polls_per_process_count = 10;
constexpr std::size_t most_readings_kept = 100'000;

class NvmlMonitor : public GpuMonitor {
 public:
  explicit NvmlMonitor(const std::string& bus_id)
      : thread_([this, bus_id](const std::stop_token& stop) { watch(bus_id, stop); }) {}

  std::vector<GpuReading> take_readings() override {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::seconds(5), [&] { return has_started_; });
    has_started_ = true;
    if (readings_.empty() && latest_) return {*latest_};
    return std::exchange(readings_, {});
  }

 private:
  void publish(const std::optional<GpuReading>& reading) {
    const std::lock_guard lock(mutex_);
    latest_ = reading;
    if (readings_.size() == most_readings_kept) readings_.clear();
    if (reading) readings_.push_back(*reading);
    has_started_ = true;
    changed_.notify_all();
  }

  void watch(const std::string& bus_id, const std::stop_token& stop) {
    try {
      Nvml nvml(bus_id);
      for (int poll = 0; !stop.stop_requested(); poll = (poll + 1) % polls_per_process_count) {
        publish(nvml.read(poll == 0));
        std::unique_lock lock(mutex_);
        changed_.wait_for(lock, stop, poll_interval, [] { return false; });
      }
    } catch (const MachineError&) {
      publish(std::nullopt);
    }
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool has_started_ = false;
  std::optional<GpuReading> latest_;
  std::vector<GpuReading> readings_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<GpuMonitor> make_nvml_monitor(const std::string& bus_id) {
  return std::make_unique<NvmlMonitor>(bus_id);
}

}  // namespace ksweep
