#pragma once

#include "support/error.hpp"
#include "support/text.hpp"

namespace ksweep {

/// Parses the arguments that follow the program's name, and runs their command.
ExitCode run_command_line(Strings arguments);

}  // namespace ksweep
