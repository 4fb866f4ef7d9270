// A CUDA driver for a card that is not there. Kernels do nothing but move its clock. The STAND_IN_
// variables describe the card, and the numbers in `case` labels are those of cuda.h.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

long setting(const char* name, long usual) {
  const char* text = std::getenv(name);
  return text == nullptr ? usual : std::atol(text);
}

constexpr std::size_t total_bytes = 512 << 20;
long clock_ns = 0;

template <typename Value>
int give(Value* place, Value value) {
  *place = value;
  return 0;
}

int attribute(int which) {
  switch (which) {
    case 16:  // SMs
      return 100;
    case 18:
      return setting("STAND_IN_INTEGRATED", 0);
    case 75:
      return setting("STAND_IN_ARCH", 80) / 10;
    case 76:
      return setting("STAND_IN_ARCH", 80) % 10;
    default:  // Limits, clocks and sizes
      return 1 << 20;
  }
}

long duration_ns(const char* kernel, void** arguments) {
  if (std::strcmp(kernel, "probe_spin") == 0) return 1500 + *static_cast<long*>(arguments[0]) / 2;
  if (std::strncmp(kernel, "probe_", 6) == 0) return 400'000;
  return std::strcmp(kernel, "work") == 0 ? 2300 : 2000 + std::rand() % 1024;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuDriverGetVersion(int* version) {
  return give<int>(version, setting("STAND_IN_DRIVER", 13000));
}
int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDeviceGetAttribute(int* value, int which, int) { return give(value, attribute(which)); }
int cuDeviceTotalMem_v2(std::size_t* bytes, int) { return give(bytes, total_bytes); }

int cuDeviceGetName(char* name, int size, int) {
  std::snprintf(name, size, "stand-in");
  return 0;
}

// The stand-in for NVML takes a bus address as the name of a situation.
int cuDeviceGetPCIBusId(char* address, int size, int) {
  const char* situation = std::getenv("STAND_IN_SITUATION");
  std::snprintf(address, size, "%s", situation == nullptr ? "alone" : situation);
  return 0;
}

int cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  *free = setting("STAND_IN_FREE_BYTES", total_bytes);
  return give(total, total_bytes);
}
int cuMemAlloc_v2(void** memory, std::size_t bytes) { return give(memory, std::calloc(bytes, 1)); }
int cuMemHostAlloc(void** memory, std::size_t bytes, unsigned) {
  return cuMemAlloc_v2(memory, bytes);
}
int cuMemcpyDtoHAsync_v2(void* to, const void* from, std::size_t bytes, void*) {
  std::memcpy(to, from, bytes);
  return 0;
}

int cuModuleGetFunction(char** function, void*, const char* name) {
  return give(function, strdup(name));
}
int cuFuncGetAttribute(int* value, int, void*) { return give(value, 1024); }

// Every kernel whose arguments are checked takes a pointer and an int.
int cuFuncGetParamInfo(void*, std::size_t index, std::size_t*, std::size_t* size) {
  return index < 2 ? give<std::size_t>(size, index == 0 ? 8 : 4) : 1;
}

int cuLaunchKernelEx(const void*, const char* kernel, void** arguments, void**) {
  clock_ns += duration_ns(kernel, arguments);
  return 0;
}

int cuEventCreate(long** event, unsigned) { return give(event, new long); }
int cuEventRecord(long* event, void*) {
  return give(event, clock_ns - clock_ns % setting("STAND_IN_TICK_NS", 32));
}
int cuEventElapsedTime(float* milliseconds, const long* start, const long* end) {
  return give<float>(milliseconds, (*end - *start) / 1e6);
}
}
// NOLINTEND(readability-identifier-naming)
