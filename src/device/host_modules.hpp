#pragma once

#include <map>

#include "compile/unit.hpp"

namespace ksweep {

/// Shared libraries that came from the compiler. They stay loaded.
class HostModules {
 public:
  /// Throws LaunchFailure.
  void* find(const Module& module, const std::string& symbol);

  /// The same, but null where the module lacks the symbol.
  void* try_find(const Module& module, const std::string& symbol);

 private:
  std::vector<Descriptor> files_;
  std::map<std::string, void*> libraries_;
};

}  // namespace ksweep
