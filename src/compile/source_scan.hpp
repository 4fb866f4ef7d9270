#pragma once

#include <unordered_map>
#include <unordered_set>

#include "compile/compiler.hpp"
#include "compile/source_text.hpp"

namespace ksweep {

/// A source with every header that it can reach.
struct SourceScan {
  std::string digest;       ///< Of contents and flags, not of places: checkouts share a cache.
  std::string user_digest;  ///< The same without the compiler's own headers.
  bool complete = true;     ///< False after `#include MACRO`, which only the compiler can follow.
  std::unordered_set<std::string> identifiers;
  std::unordered_map<std::string, std::string> user_files;  ///< Path to content digest.

  bool may_mention(const std::string& name) const {
    return !complete || identifiers.contains(name);
  }

  /// False once one of the user's files was edited.
  bool is_current() const;
};

/// Follows includes as text, since NVRTC cannot list what it read. Each file is read once.
class SourceScanner {
 public:
  explicit SourceScanner(const SystemHeaders& system) : system_(&system) {}

  SourceScan scan(const Source& source);

 private:
  struct File {
    std::string digest;
    SourceText text;
  };
  class Walk;

  /// Null when there is no such file.
  const File* read(const fs::path& path, bool is_system);

  const SystemHeaders* system_;
  std::unordered_map<std::string, std::optional<File>> files_;
};

}  // namespace ksweep
