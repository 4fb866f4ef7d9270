#pragma once

#include <map>

#include "expr/value.hpp"
#include "support/text.hpp"

// What vLLM 0.35 and SGLang 1.0 make of fused-MoE config files.
namespace ksweep {

enum class MoeEngine { vllm, sglang };

inline const char* engine_name(MoeEngine engine) {
  return engine == MoeEngine::vllm ? "vLLM" : "SGLang";
}

/// By M, in numeric order, since the earlier of two equally near keys wins.
using MoeEntries = std::map<std::int64_t, Bindings>;

/// By the file's name.
using MoeFiles = std::map<std::string, MoeEntries>;

/// Where the engine would run something other than what was measured, or fail.
Strings loader_warnings(MoeEngine engine, const MoeFiles& files);

}  // namespace ksweep
