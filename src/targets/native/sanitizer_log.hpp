#pragma once

#include "model/certificate.hpp"

namespace ksweep {

/// What one launch under compute-sanitizer means. `outcome` is ksweep's own check of that launch,
/// and `log` is what the tool wrote meanwhile.
Certificate sanitizer_verdict(SanitizerTool tool, const Outcome& outcome, const std::string& log);

/// For a variant that the tool could not judge.
Certificate not_sanitized(SanitizerTool tool, const std::string& reason);

}  // namespace ksweep
