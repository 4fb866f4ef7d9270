#pragma once

#include <set>
#include <unordered_map>

#include "compile/compiler.hpp"
#include "compile/source_text.hpp"

namespace ksweep {

using SharedText = std::shared_ptr<const std::string>;

/// A source with the user's headers that its text names. The compiler's own list adds the rest.
struct SourceScan {
  std::string digest;       ///< Of contents and flags, not of places: checkouts share a cache.
  std::string user_digest;  ///< The same without the compiler's own headers.
  bool complete = true;     ///< False after `#include MACRO`, which only the compiler can follow.
  bool has_plain_flags = true;  ///< As in FlagPaths, like `watched`.
  Strings watched;
  std::string gap;  ///< What it reads that no compiler lists, if anything.
  std::unordered_map<std::string, std::string> user_files;  ///< Path to content digest.
  std::vector<fs::path> user_folders;  ///< Where headers are sought, like the next.
  std::vector<fs::path> system_folders;
  std::set<std::string> missing;  ///< Included by the user's files, and found nowhere.
  std::string flags_text;
  std::vector<SharedText> user_texts;  ///< The source's comes first.
  std::vector<SharedText> system_texts;

  /// Whether it has seen all of the user's files, so that a copy elsewhere builds the same.
  bool is_exact() const { return complete && has_plain_flags; }

  /// False once one of the user's files was edited.
  bool is_current() const;
};

/// Follows includes as text, which needs no compiler. Each file is read once.
class SourceScanner {
 public:
  explicit SourceScanner(const SystemHeaders& system) : system_(&system) {}

  /// Stops at the system's headers, unless `into_system`.
  SourceScan scan(const Source& source, bool into_system = false);

 private:
  struct File {
    std::string digest;
    SharedText text;  // Empty for a library or an object.
    std::optional<std::vector<Include>> includes{};
  };
  class Walk;

  /// Null when there is no such file.
  File* read(const fs::path& path);

  const SystemHeaders* system_;
  std::unordered_map<std::string, std::optional<File>> files_;
};

}  // namespace ksweep
