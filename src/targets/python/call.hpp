#pragma once

#include "model/kernel.hpp"

namespace ksweep {

/// One call of a Python program, as the JSON that python/ksweep/_runtime/layout.py reads. A yield
/// that `scope` lacks gets a stand-in, which is good enough to compile with. Throws InputError.
std::string python_call(const Kernel& kernel, const Program& program, const Scope& scope);

/// Those of the variant's parameters that the function takes, as NAME=value.
Strings taken_parameters(const PythonFunction& function, const Bindings& parameters);

}  // namespace ksweep
