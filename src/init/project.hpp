#pragma once

#include "compile/source_scan.hpp"
#include "init/signature.hpp"

namespace ksweep {

/// What the project around a source tells of how to build it.
struct Project {
  fs::path database{};                      ///< A compile database that has flags for it, if any.
  std::vector<fs::path> include_folders{};  ///< Without one: those above it that hold its headers.
  std::vector<SharedText> texts{};          ///< Its own and its headers'.

  /// Adds the structs, aliases and constants of the headers.
  void add_types_to(SourceOutline& outline) const;
};

/// Looks for a database in and under the folders above the source, unless `database` names one.
/// Throws InputError when that one has no flags for the source.
Project find_project(const fs::path& source, const fs::path& database);

}  // namespace ksweep
