#pragma once

#include <memory>

#include "support/process.hpp"

namespace ksweep {

/// A process of the package python/ksweep/_runtime.
struct PythonStart {
  Strings arguments{};    ///< For its `main`.
  Strings environment{};  ///< NAME=value, over the inherited ones.
  /// What it will import. PyTorch takes seconds to import, so that is done before the fork, and
  /// only once, if one of these begins with it.
  Strings imports{};
};

/// Forks the process from an interpreter that is kept for this. The descriptors are as for a
/// Child, and at most four are shared. Throws MachineError where there is no interpreter.
std::unique_ptr<Child> fork_python(const PythonStart& start, int output,
                                   const std::vector<int>& shared);

}  // namespace ksweep
