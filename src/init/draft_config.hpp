#pragma once

#include "init/signature.hpp"

namespace ksweep {

/// The commented text of a config and a sweep. Each guess is marked TODO.
struct DraftedFiles {
  std::string config;
  std::string sweep;
};

/// How the source is built. Paths are as the config should spell them.
struct BuildSetup {
  std::string source;
  std::string compile_commands{};
  Strings include_folders{};
  bool uses_nvcc = false;  ///< Without a compile database, which implies it.
};

/// `config_file` is the path that the sweep gives.
DraftedFiles draft_config(const SourceOutline& outline, const Signature& kernel,
                          const BuildSetup& setup, const std::string& config_file);

/// By its name, as in "scale_reference" or "naive_gemm".
bool looks_like_reference(const Signature& kernel);

/// A kernel's name without its namespaces.
std::string short_name(const Signature& kernel);

}  // namespace ksweep
