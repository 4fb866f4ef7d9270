#include "target/host_modules.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "target/device.hpp"

namespace ksweep {

void* HostModules::find(const Module& module, const std::string& symbol) {
  if (!libraries_.contains(module.digest)) {
    // The file stays open: the loader would take a reused path for the same library.
    const Descriptor& file = files_.emplace_back(memory_file(module.image));
    void* library = dlopen(fmt::format("/proc/self/fd/{}", file.get()).c_str(), RTLD_NOW);
    if (library == nullptr) throw LaunchFailure(without_absolute_paths(dlerror()));
    libraries_[module.digest] = library;
  }
  void* function = dlsym(libraries_[module.digest], symbol.c_str());
  if (function == nullptr) throw LaunchFailure(without_absolute_paths(dlerror()));
  return function;
}

}  // namespace ksweep
