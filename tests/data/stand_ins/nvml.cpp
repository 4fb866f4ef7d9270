// NVML, where a GPU's bus address names the situation that it is in.

#include <cstring>
#include <initializer_list>

namespace {

constexpr int not_supported = 3;
constexpr int no_permission = 4;
constexpr int insufficient_size = 7;

constexpr unsigned worker = 100;
constexpr unsigned stranger = 200;
constexpr unsigned mps_server = 300;
constexpr unsigned display_server = 400;
constexpr unsigned compositor = 500;  // It computes too.

struct ProcessInfo {
  unsigned pid;
  unsigned long long memory_bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

bool is(const char* device, const char* situation) { return std::strcmp(device, situation) == 0; }

int list(std::initializer_list<unsigned> pids, unsigned* count, ProcessInfo* processes) {
  const unsigned room = *count;
  *count = pids.size();
  if (room < pids.size()) return insufficient_size;
  for (const unsigned pid : pids) *processes++ = {pid, 0, ~0U, ~0U};
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int nvmlInit_v2() { return 0; }

int nvmlDeviceGetHandleByPciBusId_v2(const char* address, char** device) {
  *device = strdup(address);
  return 0;
}

int nvmlDeviceGetClockInfo(const char* device, int, unsigned* mhz) {
  if (is(device, "mute")) return not_supported;
  *mhz = 1500;
  return 0;
}

int nvmlDeviceGetMaxClockInfo(const char* device, int which, unsigned* mhz) {
  return nvmlDeviceGetClockInfo(device, which, mhz);
}

int nvmlDeviceGetCurrentClocksEventReasons(const char* device, unsigned long long* reasons) {
  *reasons = 0;
  return is(device, "mute") ? not_supported : 0;
}

int nvmlDeviceGetMigMode(const char* device, unsigned* mode, unsigned* pending) {
  *mode = *pending = 1;
  return is(device, "mig") ? 0 : not_supported;
}

int nvmlDeviceGetComputeRunningProcesses_v3(const char* device, unsigned* count, ProcessInfo* to) {
  if (is(device, "mute")) return not_supported;
  if (is(device, "forbidden")) return no_permission;
  if (is(device, "wsl")) return list({}, count, to);
  if (is(device, "shared") || is(device, "mig")) return list({worker, stranger}, count, to);
  if (is(device, "container")) return list({0, 0, 0}, count, to);
  if (is(device, "desktop")) return list({worker, compositor}, count, to);
  if (is(device, "mps alone") || is(device, "mps shared")) return list({mps_server}, count, to);
  if (is(device, "mps listed twice")) return list({mps_server, worker, stranger}, count, to);
  return list({worker}, count, to);
}

int nvmlDeviceGetMPSComputeRunningProcesses_v3(const char* device, unsigned* count,
                                               ProcessInfo* to) {
  if (is(device, "mps alone")) return list({worker}, count, to);
  if (is(device, "mps shared") || is(device, "mps listed twice"))
    return list({worker, stranger}, count, to);
  return is(device, "desktop") ? not_supported : list({}, count, to);
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(const char* device, unsigned* count, ProcessInfo* to) {
  if (is(device, "container")) return list({0}, count, to);
  return is(device, "desktop") ? list({display_server, compositor}, count, to)
                               : list({}, count, to);
}
}
// NOLINTEND(readability-identifier-naming)
