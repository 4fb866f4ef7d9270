#pragma once

#include "model/certificate.hpp"

namespace ksweep {

/// What one launch under compute-sanitizer means. `outcome` is ksweep's own check of that launch,
/// and `log` is what the tool wrote meanwhile.
Certificate sanitizer_verdict(SanitizerTool tool, const Outcome& outcome, const std::string& log);

/// The report, if any, in which the tool says that it cannot do its job.
std::optional<std::string> tool_failure_in(const std::string& log);

/// For a variant that the tool could not judge.
Certificate not_sanitized(SanitizerTool tool, const std::string& reason);

}  // namespace ksweep
