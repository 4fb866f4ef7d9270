#pragma once

#include "support/files.hpp"

namespace ksweep {

/// Turns absolute paths into a repository into the same paths in a copy of it, also where they
/// reach the repository through a link.
///
/// What no revision can hold stays where it is: a Python environment, and weights or arrays that
/// the copy lacks.
class Relocation {
 public:
  /// Both are canonical.
  Relocation(fs::path repository, fs::path copy)
      : repository_(std::move(repository)), copy_(std::move(copy)) {}

  const fs::path& repository() const { return repository_; }
  bool moves_nothing() const { return repository_ == copy_; }

  /// For a path, a flag such as "-I/a/b", a list such as PATH, or a whole source file.
  std::string text(std::string_view text) const;

  /// Whether the file, with links resolved, is the repository's own and not the copy's.
  bool is_left_behind(const fs::path& file) const;

  // These change the copy, and never a file outside it.

  /// True when the file has changed.
  bool rewrite_text_file(const fs::path& file) const;
  /// A sweep, and the kernel config that it names.
  void rewrite_config(const fs::path& file) const;
  void rewrite_links() const;

 private:
  struct Match {
    std::size_t length;
    fs::path place;
  };

  std::optional<Match> match_at(std::string_view text) const;
  bool is_shared(const fs::path& inside) const;
  bool is_in_copy(const fs::path& file) const;

  fs::path repository_;
  fs::path copy_;
};

/// `path` relative to `folder`; nothing where it lies outside. Links are not resolved.
std::optional<fs::path> path_inside(const fs::path& folder, const fs::path& path);

}  // namespace ksweep
