#include "gbench/bridge.hpp"

#include <dlfcn.h>

#include "support/embedded_file.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

KSWEEP_EMBED_FILE(ksweep_gbench_module, KSWEEP_GBENCH_MODULE);

namespace ksweep {

long run_google_benchmark(const BridgeJob& job) {
  const Descriptor file = memory_file({&ksweep_gbench_module, &ksweep_gbench_module_end});
  void* module = dlopen(fmt::format("/proc/self/fd/{}", file.get()).c_str(), RTLD_NOW);
  if (module == nullptr) {
    throw MachineError(
        "`ksweep bench` needs the Google Benchmark library that it was built with ({}); install "
        "libbenchmark-dev, or add its folder to LD_LIBRARY_PATH",
        dlerror());
  }
  return reinterpret_cast<BridgeEntry*>(dlsym(module, "ksweep_google_benchmark"))(job);
}

}  // namespace ksweep
