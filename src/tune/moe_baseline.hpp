#pragma once

#include "config/sweep.hpp"
#include "support/json.hpp"

// The fused-MoE config files of vLLM and SGLang, read as those engines read them.
namespace ksweep {

/// Whether it maps counts of tokens to objects.
bool is_moe_config(const Json& root);

/// Picks the entry with the nearest count of tokens, at the shapes that the file's name is for.
/// Throws InputError where the sweep has no such shape, or no such variant.
Baseline moe_baseline(const Json& root, const fs::path& file, const Sweep& sweep,
                      Strings& warnings);

}  // namespace ksweep
