#pragma once

#include <string>
#include <string_view>

#include "support/error.hpp"

namespace ksweep {

/// A place in a config file, for errors.
struct Location {
  std::string file;
  std::string key;

  std::string text() const { return key.empty() ? file : file + ": " + key; }

  template <typename... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> problem, Args&&... args) const {
    throw InputError("{}: {}", text(), fmt::format(problem, std::forward<Args>(args)...));
  }
};

}  // namespace ksweep
