#pragma once

#include "compile/compiler.hpp"

namespace ksweep {

/// Builds kernels into a cubin, with no host code, and launchers into a shared library. Without
/// nvcc, each build fails and says so.
std::unique_ptr<Compiler> make_nvcc_compiler(const std::string& architecture);

}  // namespace ksweep
