// A CUPTI without metrics. Like the real one, it opens libnvperf_host.so by its name alone, and
// works only with its own.

#include <dlfcn.h>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int cuptiProfilerHostInitialize(void*) {
  void* metrics = dlopen("libnvperf_host.so", RTLD_LAZY);
  return metrics != nullptr && dlsym(metrics, "is_stand_in") != nullptr ? 0 : 999;
}
