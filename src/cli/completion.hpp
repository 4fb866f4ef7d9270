#pragma once

#include "support/text.hpp"

namespace ksweep {

struct CompletedFlag {
  std::string name;  ///< With its dashes.
  Strings values{};  ///< Where there is a fixed list.
};

struct CompletedCommand {
  std::string name;
  std::vector<CompletedFlag> flags{};
  bool takes_sweeps = false;
};

/// For bash, zsh or fish.
std::string completion_script(const std::string& shell,
                              const std::vector<CompletedCommand>& commands);

}  // namespace ksweep
