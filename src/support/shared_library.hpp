#pragma once

#include <string>
#include <vector>

#include "support/files.hpp"

namespace ksweep {

/// A library loaded at run time. It stays loaded: NVIDIA's do not survive unloading.
class SharedLibrary {
 public:
  /// Tries the loader's own search, then `folders`. Throws MachineError, ending in `fix`.
  SharedLibrary(const std::string& name, const std::vector<fs::path>& folders,
                std::string_view fix);

  /// Null when the library lacks the symbol.
  void* find(const char* symbol) const;

  /// Throws MachineError when the library lacks the symbol.
  template <typename Function>
  Function* function(const char* symbol) const {
    return reinterpret_cast<Function*>(require(symbol));
  }

  fs::path path() const;
  void* handle() const { return handle_; }

 private:
  void* require(const char* symbol) const;

  void* handle_ = nullptr;
};

}  // namespace ksweep

// Two steps, so that a header's `#define cuMemAlloc cuMemAlloc_v2` picks the symbol.
#define KSWEEP_SYMBOL_NAME(name) #name

#define KSWEEP_FUNCTION(name) library.function<decltype(::name)>(KSWEEP_SYMBOL_NAME(name))

/// Declares a member that points to the function `name` of the member `library`.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name.
#define KSWEEP_IMPORT(name) decltype(&::name) name = KSWEEP_FUNCTION(name)
