#include "support/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include "support/error.hpp"

namespace ksweep {

SharedLibrary::SharedLibrary(const std::string& name, const std::vector<fs::path>& folders,
                             std::string_view fix)
    : handle_(dlopen(name.c_str(), RTLD_LAZY)) {
  const std::string reason = handle_ == nullptr ? dlerror() : "";
  for (const fs::path& folder : folders) {
    if (handle_ == nullptr) handle_ = dlopen((folder / name).c_str(), RTLD_LAZY);
  }
  if (handle_ == nullptr) throw MachineError("{} ({})", fix, reason);
}

void* SharedLibrary::find(const char* symbol) const { return dlsym(handle_, symbol); }

void* SharedLibrary::require(const char* symbol) const {
  void* address = find(symbol);
  if (address == nullptr) {
    throw MachineError("{} lacks {}; install a newer version of it", path().string(), symbol);
  }
  return address;
}

fs::path SharedLibrary::path() const {
  link_map* map = nullptr;
  dlinfo(handle_, RTLD_DI_LINKMAP, &map);
  return fs::weakly_canonical(map->l_name);
}

}  // namespace ksweep
