#pragma once

#include "compile/compiler.hpp"

namespace ksweep {

/// What a host module exports for each entry. It is given a pointer to each argument.
using HostFunction = void (*)(void** arguments);

/// $CXX, else c++. Throws MachineError when it does not run.
std::unique_ptr<Compiler> make_host_compiler();

}  // namespace ksweep
