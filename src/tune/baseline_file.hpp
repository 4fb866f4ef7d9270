#pragma once

#include "config/sweep.hpp"

namespace ksweep {

/// Makes the picks of a dispatch table, or of a vLLM or SGLang config file, the sweep's baseline.
/// Call it before --only narrows the kernel. Throws InputError.
void use_baseline_file(const fs::path& file, Sweep& sweep);

}  // namespace ksweep
