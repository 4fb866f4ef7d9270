#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "compile/compiler.hpp"
#include "support/process.hpp"

namespace ksweep {

/// The compiler's own lines from its first error on, without absolute paths.
std::string error_lines(std::string_view log);

/// Describes a compiler process that did not succeed.
CompileOutput failed_compile(const CommandResult& result);

/// ptxas's first complaint, where it refused the code only for what the architecture lacks.
std::optional<std::string> missing_instruction(std::string_view errors);

/// The kernels that `ptxas -v` names.
Strings kernels_in_log(std::string_view log);

/// Reads what `ptxas -v` says of one function.
std::optional<Resources> resources_in_log(std::string_view log, const std::string& symbol);

}  // namespace ksweep
