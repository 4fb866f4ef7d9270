#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/choices.hpp"
#include "model/resources.hpp"
#include "model/status.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ksweep {

/// A source file and the options to build it with.
struct Source {
  fs::path file{};
  std::string text{};  ///< Stands in for the file's contents, for ksweep's own kernels.
  fs::path folder{};   ///< The compiler's working folder.
  Strings flags{};
  std::vector<fs::path> include_folders{};
  SourceKind kind = SourceKind::compiled;
};

/// One run of a compiler's front end. Entries of one unit can be built together.
struct Unit {
  Source source;
  Strings macros{};       ///< NAME=value, like the next two.
  Strings file_macros{};  ///< Defined in the source file, but not in its headers.
  Strings constants{};    ///< Declared as constexpr ahead of the source.

  Strings definitions() const {
    Strings all = macros;
    all.insert(all.end(), file_macros.begin(), file_macros.end());
    for (const std::string& constant : constants) {
      if (!contains(all, constant)) all.push_back(constant);
    }
    return all;
  }
};

/// A function to take from a unit.
struct Entry {
  std::string name;          ///< With its template arguments.
  Strings argument_types{};  ///< For host code: "buffer", or a scalar's type.
};

/// A cubin or a shared object.
struct Module {
  std::string digest;
  std::string image;
  bool may_pin_l2 = false;  ///< Its code carries cache eviction policies.
};

/// What became of one entry.
struct Build {
  std::shared_ptr<const Module> module{};  ///< Null when it did not compile.
  std::string symbol{};
  std::optional<Resources> resources{};
  std::string error{};
  Status failure = Status::compile_error;  ///< What the error makes of the variant.
};

}  // namespace ksweep
