#pragma once

#include <set>
#include <string>

namespace ksweep {

/// Turns users' names into distinct C++ identifiers. Other characters become "_", and a keyword, a
/// common macro or a name that is taken gains a "_".
class Identifiers {
 public:
  explicit Identifiers(std::set<std::string> taken = {}) : taken_(std::move(taken)) {}

  std::string claim(std::string name);

 private:
  std::set<std::string> taken_;
};

}  // namespace ksweep
