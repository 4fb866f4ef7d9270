#pragma once

#include "support/sandbox.hpp"

namespace ksweep::test {

/// Gives the sandbox the interpreter of scripts/test. Skips the test where that lacks a package.
void use_python(Sandbox& box, const Strings& packages);

/// The function "ops.py:NAME".
Json python_function(const std::string& name);

/// Runs on NumPy arrays on the host, and on PyTorch tensors on a GPU.
class InPython : public OnTargets {
 protected:
  void SetUp() override;

  /// A sweep from x to y, both of 3 by n. "mine" is the function `variant`, with MODE from 0 below
  /// `modes`. The code may use `xp`, which is NumPy or PyTorch, and a `reference` that doubles x.
  Json python_sweep(const std::string& code, int modes = 1) const;
  std::string prelude() const;
};

}  // namespace ksweep::test
