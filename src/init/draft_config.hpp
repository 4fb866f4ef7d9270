#pragma once

#include "init/signature.hpp"

namespace ksweep {

/// The commented text of a config and a sweep. Each guess is marked TODO.
struct DraftedFiles {
  std::string config;
  std::string sweep;
};

/// `source` and `config_file` are paths as these files should spell them.
DraftedFiles draft_config(const SourceOutline& outline, const Signature& kernel,
                          const std::string& source, const std::string& config_file);

/// By its name, as in "scale_reference" or "naive_gemm".
bool looks_like_reference(const Signature& kernel);

/// A kernel's name without its namespaces.
std::string short_name(const Signature& kernel);

}  // namespace ksweep
