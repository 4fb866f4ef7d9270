#pragma once

#include "support/process.hpp"

// The user's interpreter, running the package python/ksweep/_runtime, which this binary carries.
namespace ksweep {

/// KSWEEP_PYTHON, else python3.
std::string python_interpreter();

/// Overrides both. Any thread may call it.
void use_python_interpreter(const std::string& path);

/// The package, as the bytes of a zip file.
std::string_view runtime_archive();

/// Runs the package, from the descriptor that the archive will have in the new process.
Strings python_command(int archive, const Strings& arguments = {});

}  // namespace ksweep
