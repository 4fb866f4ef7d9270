#include "device/host_modules.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "device/device.hpp"
#include "support/printable.hpp"

namespace ksweep {

void* HostModules::try_find(const Module& module, const std::string& symbol) {
  if (!libraries_.contains(module.digest)) {
    // The file stays open: the loader would take a reused path for the same library.
    const Descriptor& file = files_.emplace_back(memory_file(module.image));
    void* library = dlopen(fmt::format("/proc/self/fd/{}", file.get()).c_str(), RTLD_NOW);
    if (library == nullptr) throw LaunchFailure(without_absolute_paths(dlerror()));
    libraries_[module.digest] = library;
  }
  return dlsym(libraries_[module.digest], symbol.c_str());
}

void* HostModules::find(const Module& module, const std::string& symbol) {
  void* function = try_find(module, symbol);
  if (function == nullptr) throw LaunchFailure(without_absolute_paths(dlerror()));
  return function;
}

}  // namespace ksweep
