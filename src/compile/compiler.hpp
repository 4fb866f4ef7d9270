#pragma once

#include <map>
#include <stop_token>

#include "compile/unit.hpp"

namespace ksweep {

/// Where a compiler finds headers that the user does not supply.
struct SystemHeaders {
  std::vector<fs::path> folders;
  std::map<std::string, std::string> built_in;  ///< By name, with their text.
  Strings flags{};                              ///< Those that the environment adds to every run.
  bool is_toolkit_only = false;                 ///< No user installs headers in these folders.
};

/// The files that a compiler says it read. Relative paths start at the source's folder.
struct Dependencies {
  Strings headers{};
  Strings others{};   ///< Libraries, objects and tools.
  std::string gap{};  ///< Why the list is not whole, if it is not.
};

struct CompileOutput {
  std::vector<Build> builds{};  ///< One per entry; empty after a failure.
  std::optional<std::string> error{};
  bool error_is_final = false;  ///< The source is at fault, not a time limit or the machine.
  std::optional<Dependencies> dependencies{};  ///< None where it stopped before it listed them.
};

class Compiler {
 public:
  virtual ~Compiler() = default;

  /// For people, such as "NVRTC 13.0".
  virtual std::string name() const = 0;
  virtual std::string name_for(SourceKind /*kind*/) const { return name(); }

  /// Whatever shapes its output besides the unit: version, architecture, default flags.
  virtual std::string identity() const = 0;

  /// What else shapes it, for this kind of source.
  virtual std::string identity_for(SourceKind /*kind*/) const { return ""; }

  virtual const SystemHeaders& system_headers(SourceKind kind) const = 0;

  /// Builds the entries into one module, in a process of its own. Safe to call from many threads.
  virtual CompileOutput compile(const Unit& unit, const std::vector<Entry>& entries,
                                const fs::path& scratch, const std::stop_token& stop) const = 0;

  /// Finds the headers that a unit includes, by the cheapest run that lists them.
  virtual std::optional<Dependencies> list_headers(const Unit& unit,
                                                   const fs::path& scratch) const {
    return compile(unit, {}, scratch, {}).dependencies;
  }
};

inline constexpr double compile_limit_seconds = 600;

}  // namespace ksweep
