#pragma once

#include <functional>

#include "support/files.hpp"

// Input from a pipe stands wherever a file does.
namespace ksweep {

/// /dev/stdin, or what a shell gives for <(...): a name that means nothing to another process.
bool is_descriptor_path(const fs::path& path);

/// What the paths inside a file are relative to: its folder, or for a descriptor the current one.
fs::path folder_of(const fs::path& file);

/// Calls `read`. A pipe gives its bytes only once, so they are kept for whoever asks again.
std::optional<std::string> remembering_pipes(
    const fs::path& path, const std::function<std::optional<std::string>()>& read);

}  // namespace ksweep
