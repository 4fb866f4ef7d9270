#pragma once

#include "compile/compiler.hpp"

namespace ksweep {

/// Builds for an architecture such as "sm_90"; needs no GPU. Throws MachineError without an
/// NVRTC that knows it.
std::unique_ptr<Compiler> make_nvrtc_compiler(const std::string& architecture);

}  // namespace ksweep
