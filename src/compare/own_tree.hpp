#pragma once

#include "compare/relocation.hpp"
#include "config/sweep.hpp"

// Keeps each side of a comparison to its own revision's files.
namespace ksweep {

/// Points flags, sources and commands at the side's own tree, where they or the environment name
/// the repository. Throws InputError where the side would still read the working tree.
void keep_to_own_tree(Sweep& sweep, const Relocation& relocation);

/// While it lives, the compiler's search paths (CPATH and its like) have no folder of the
/// repository. One environment serves both sides, so `keep_to_own_tree` passes those as flags.
class SearchPathsWithout {
 public:
  explicit SearchPathsWithout(const fs::path& repository);
  SearchPathsWithout(const SearchPathsWithout&) = delete;
  SearchPathsWithout& operator=(const SearchPathsWithout&) = delete;
  ~SearchPathsWithout();

 private:
  std::vector<std::pair<const char*, std::string>> original_;
};

}  // namespace ksweep
