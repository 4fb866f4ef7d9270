#pragma once

#include "config/sweep.hpp"
#include "model/results.hpp"

namespace ksweep {

/// Narrows a sweep's kernel to the variants that `--only` names: an implementation, parameters'
/// values, or both, as in "vector,BLOCK=128,ITEMS=2". Throws InputError.
void keep_only(const std::string& text, Sweep& sweep);

/// What `keep_only` takes for one variant.
std::string only_text(const VariantName& variant);

}  // namespace ksweep
