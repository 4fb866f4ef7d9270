#include "device/nvml/nvml_monitor.hpp"

#include <array>
#include <condition_variable>
#include <optional>
#include <thread>

#include "support/error.hpp"
#include "support/shared_library.hpp"

namespace ksweep {
namespace {

constexpr auto poll_interval = std::chrono::milliseconds(20);
constexpr int polls_per_process_count = 10;
constexpr std::size_t most_readings_kept = 100'000;

// NVML comes with the driver but its header does not, so the few calls are declared here.
class Nvml {
 public:
  explicit Nvml(const std::string& bus_id) {
    if (call("nvmlInit_v2") != success ||
        call("nvmlDeviceGetHandleByPciBusId_v2", bus_id.c_str(), &device_) != success) {
      throw MachineError("NVML does not know the GPU");
    }
    call("nvmlDeviceGetMaxClockInfo", device_, sm_clock, &top_sm_mhz_);
  }

  std::optional<GpuReading> read(bool count_processes) {
    GpuReading reading{.top_sm_mhz = top_sm_mhz_};
    if (call("nvmlDeviceGetClockInfo", device_, sm_clock, &reading.sm_mhz) != success)
      return std::nullopt;
    call("nvmlDeviceGetClockInfo", device_, memory_clock, &reading.memory_mhz);
    unsigned long long reasons = 0;
    if (call("nvmlDeviceGetCurrentClocksEventReasons", device_, &reasons) != success) {
      call("nvmlDeviceGetCurrentClocksThrottleReasons", device_, &reasons);
    }
    for (const auto& [bit, name] : slowdowns) {
      if ((reasons & bit) != 0) reading.throttle_reasons.emplace_back(name);
    }
    if (count_processes) {
      // Process numbers differ inside a container, so they are counted and not compared.
      other_processes_ = std::max(processes("nvmlDeviceGetComputeRunningProcesses_v3"), 1U) - 1 +
                         processes("nvmlDeviceGetGraphicsRunningProcesses_v3");
    }
    reading.other_processes = other_processes_;
    return reading;
  }

 private:
  static constexpr int success = 0;
  static constexpr int insufficient_size = 7;
  static constexpr int function_not_found = 13;
  static constexpr int sm_clock = 1;
  static constexpr int memory_clock = 2;
  static constexpr std::array<std::pair<unsigned, const char*>, 5> slowdowns = {
      {{0x4, "power_cap"},
       {0x8, "hardware_slowdown"},
       {0x20, "thermal"},
       {0x40, "hardware_thermal"},
       {0x80, "power_brake"}}};

  template <typename... Arguments>
  int call(const char* name, Arguments... arguments) const {
    void* function = library_.find(name);
    if (function == nullptr) return function_not_found;
    return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
  }

  // Given no room for the list, the call reports its length.
  unsigned processes(const char* query) const {
    unsigned count = 0;
    return call(query, device_, &count, static_cast<void*>(nullptr)) == insufficient_size ? count
                                                                                          : 0;
  }

  SharedLibrary library_{
      "libnvidia-ml.so.1", {"/usr/local/nvidia/lib64", "/usr/lib/wsl/lib"}, "NVML is missing"};
  void* device_ = nullptr;
  unsigned top_sm_mhz_ = 0;
  unsigned other_processes_ = 0;
};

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
