#pragma once

#include "config/read_program.hpp"

namespace ksweep {

/// The "arrays" of `field`, else `usual`, else the target's own.
std::string read_arrays(const Field& field, ProgramKind programs, const std::string& usual = "");

/// Imports the function's file, in another process, and matches its signature with the config.
/// Throws MachineError without the interpreter, or a package that the file imports.
Program read_python(const Field& field, const Vocabulary& vocabulary, const ProgramContext& context,
                    const ProgramRole& role);

}  // namespace ksweep
