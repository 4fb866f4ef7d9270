#pragma once

#include "compile/parameter_passing.hpp"
#include "model/kernel.hpp"

// Which of a variant's parameters reach its code.
namespace ksweep {

/// The parameters that reach the code only if it mentions them.
std::vector<LooseParameter> loose_parameters(const Kernel& kernel, const Program& program,
                                             const Bindings& parameters);

/// Those that serve only as template arguments that the function never reads.
Strings idle_template_arguments(const Kernel& kernel, const Program& program,
                                const Bindings& parameters, const SourceScan& code);

std::string idle_warning(const Program& program, const std::string& parameter);

}  // namespace ksweep
