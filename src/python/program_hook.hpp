#pragma once

#include "support/process.hpp"

namespace ksweep {

/// Has each Python process of a command hand `triton.autotune` to python/ksweep/_runtime/hook.py.
class ProgramHook {
 public:
  /// `mode` is "tune" or "apply", and `folder` is theirs.
  ProgramHook(const std::string& mode, const fs::path& folder);

  /// For "tune": a config whose launch takes longer is kept out of the program.
  void limit_launches(double seconds);

  Command hooked(const Strings& words) const { return {words, {}, environment_}; }

  /// Once the command has ended. Says so where it called no kernel that has configs to choose from.
  std::optional<std::string> why_idle() const;

  /// That of the first process that called one.
  std::string interpreter() const;

 private:
  TemporaryFolder own_;
  Strings environment_;
};

}  // namespace ksweep
