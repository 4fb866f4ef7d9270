#pragma once

#include <functional>

#include "compile/unit.hpp"
#include "support/programs.hpp"

// The files and folders that a compiler reads because of its flags and its environment.
namespace ksweep {

/// Variables that add to GCC's and Clang's search for headers, with the flag that does the same.
inline const std::vector<std::pair<const char*, const char*>> include_variables = {
    {"CPATH", "-I"}, {"CPLUS_INCLUDE_PATH", "-isystem"}};

/// Whether a flag starts in one of these ways.
bool has_flag(const Strings& flags, std::initializer_list<std::string_view> starts);

/// The flags, with the contents of each "@file" in its place. `edit` is given every flag, at any
/// depth, before it is looked at.
Strings expand_response_files(const Strings& flags, const fs::path& folder,
                              const std::function<std::string(const std::string&)>& edit);

struct FlagPaths {
  Strings flags;  ///< With response files expanded.
  std::vector<fs::path> folders;
  std::vector<fs::path> system_folders;
  Strings files;          ///< Forced includes, response files, libraries and further inputs.
  Strings watched;        ///< Other files whose change or arrival would change the build.
  bool are_plain = true;  ///< No flag can lead to a file but by the search for headers.
};

FlagPaths paths_in_flags(const Source& source);

}  // namespace ksweep
