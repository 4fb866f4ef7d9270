#include "device/nvml/nvml.hpp"

#include <algorithm>
#include <array>

#include "support/error.hpp"

namespace ksweep {
namespace {

// As in nvml.h.
namespace nvml {

constexpr int success = 0;
constexpr int not_supported = 3;
constexpr int insufficient_size = 7;
constexpr int function_not_found = 13;
constexpr int sm_clock = 1;
constexpr int memory_clock = 2;
constexpr std::array<std::pair<unsigned, const char*>, 5> slowdowns = {{{0x4, "power_cap"},
                                                                        {0x8, "hardware_slowdown"},
                                                                        {0x20, "thermal"},
                                                                        {0x40, "hardware_thermal"},
                                                                        {0x80, "power_brake"}}};

struct ProcessInfo {
  unsigned pid;
  unsigned long long memory_bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

}  // namespace nvml

// Takes each of `listed` out of `pids` once. Processes outside a container may all show as 0, which
// names none of them.
void remove_listed(std::vector<unsigned>& pids, const std::vector<unsigned>& listed) {
  for (const unsigned pid : listed) {
    const auto found = std::find(pids.begin(), pids.end(), pid);
    if (pid != 0 && found != pids.end()) pids.erase(found);
  }
}

}  // namespace

template <typename... Arguments>
int Nvml::call(const char* name, Arguments... arguments) const {
  void* function = library_.find(name);
  if (function == nullptr) return nvml::function_not_found;
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

Nvml::Nvml(const std::string& bus_id, const std::string& library)
    : library_(library, {"/usr/local/nvidia/lib64", "/usr/lib/wsl/lib"}, "NVML is missing") {
  if (call("nvmlInit_v2") != nvml::success ||
      call("nvmlDeviceGetHandleByPciBusId_v2", bus_id.c_str(), &device_) != nvml::success) {
    throw MachineError("NVML does not know the GPU");
  }
  call("nvmlDeviceGetMaxClockInfo", device_, nvml::sm_clock, &top_sm_mhz_);
  unsigned mig_mode = 0;
  unsigned pending_mode = 0;
  is_partitioned_ =
      call("nvmlDeviceGetMigMode", device_, &mig_mode, &pending_mode) == nvml::success &&
      mig_mode != 0;
}

// Nothing when the query fails. A GPU that does not support a kind of process has none of it.
std::optional<Nvml::Pids> Nvml::processes(const char* query) const {
  constexpr unsigned room_for_newcomers = 16;
  unsigned count = 0;
  const int result = call(query, device_, &count, static_cast<nvml::ProcessInfo*>(nullptr));
  if (result == nvml::success || result == nvml::not_supported) return Pids();
  if (result != nvml::insufficient_size) return std::nullopt;
  std::vector<nvml::ProcessInfo> listed(count + room_for_newcomers);
  auto filled = static_cast<unsigned>(listed.size());
  // Without their numbers, the processes can still be counted.
  if (call(query, device_, &filled, listed.data()) != nvml::success) return Pids(count, 0);
  listed.resize(filled);
  Pids pids;
  for (const nvml::ProcessInfo& process : listed) pids.push_back(process.pid);
  return pids;
}

// Process numbers differ inside a container, so ksweep's worker is counted off and not looked for.
std::optional<Nvml::Users> Nvml::count_users() const {
  // Under MIG the lists cover the card's other partitions too, whose work is kept apart from ours.
  if (is_partitioned_) return std::nullopt;
  auto computing = processes("nvmlDeviceGetComputeRunningProcesses_v3");
  const auto mps_clients = processes("nvmlDeviceGetMPSComputeRunningProcesses_v3");
  const auto drawing = processes("nvmlDeviceGetGraphicsRunningProcesses_v3");
  if (!computing || !mps_clients || !drawing) return std::nullopt;
  remove_listed(*computing, *drawing);
  remove_listed(*computing, *mps_clients);
  // The MPS server is listed too, and runs nothing but its clients' work.
  const bool has_server = !mps_clients->empty() && !computing->empty();
  const std::size_t users = computing->size() + mps_clients->size() - (has_server ? 1 : 0);
  // Lists that lack even the worker, as under WSL, say nothing of others.
  if (users == 0) return std::nullopt;
  return Users{static_cast<unsigned>(users - 1), static_cast<unsigned>(drawing->size())};
}

GpuReading Nvml::read(bool recount) {
  GpuReading reading{.top_sm_mhz = top_sm_mhz_};
  const auto clock_mhz = [&](int which, const char* key) {
    unsigned mhz = 0;
    if (call("nvmlDeviceGetClockInfo", device_, which, &mhz) == nvml::success) return mhz;
    reading.unknown.insert(key);
    return 0U;
  };
  reading.sm_mhz = clock_mhz(nvml::sm_clock, "sm_mhz");
  reading.memory_mhz = clock_mhz(nvml::memory_clock, "memory_mhz");
  unsigned long long reasons = 0;
  if (call("nvmlDeviceGetCurrentClocksEventReasons", device_, &reasons) != nvml::success &&
      call("nvmlDeviceGetCurrentClocksThrottleReasons", device_, &reasons) != nvml::success) {
    reading.unknown.insert("throttle_reasons");
    reasons = 0;
  }
  for (const auto& [bit, name] : nvml::slowdowns) {
    if ((reasons & bit) != 0) reading.throttle_reasons.emplace_back(name);
  }
  // The worker may only just be starting, so an unknown count is not kept.
  if (recount || !users_) users_ = count_users();
  if (!users_) reading.unknown.insert("other_processes");
  reading.other_processes = users_.value_or(Users()).others;
  reading.graphics_processes = users_.value_or(Users()).graphics;
  return reading;
}

}  // namespace ksweep
