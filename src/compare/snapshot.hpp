#pragma once

#include "config/sweep.hpp"

namespace ksweep {

/// The root of the git repository that holds the sweep, or else the current folder. Throws
/// InputError outside any, and MachineError without git.
fs::path repository_of(const fs::path& sweep);

/// A ref's files in a temporary folder; or, for ".", the working tree as it is. The repository is
/// only read.
class Snapshot {
 public:
  /// Throws InputError for an unknown ref.
  Snapshot(const fs::path& repository, const std::string& ref);

  /// "main (1a2b3c4d)", or "working tree".
  const std::string& label() const { return label_; }
  const fs::path& repository() const { return repository_; }
  const Strings& warnings() const { return warnings_; }

  /// `sweep` is a path in the working tree, or a pipe that serves both sides. Throws InputError
  /// when this side lacks it, or cannot be kept to its own files.
  Sweep read(const fs::path& sweep, const Strings& shape_flags) const;

  /// Names this side's files by ref, not by their temporary place.
  std::string relabel(std::string text) const;

 private:
  /// `store` is a repository that has the commit, and `place` where its files go under the root.
  void unpack(const fs::path& store, const std::string& commit, const fs::path& place);

  fs::path repository_;
  std::string ref_;
  std::string label_ = "working tree";
  std::optional<TemporaryFolder> folder_;
  fs::path root_;
  Strings warnings_;
};

}  // namespace ksweep
