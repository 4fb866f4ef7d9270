#pragma once

#include <functional>

#include "compile/unit.hpp"

// The files and folders that a compiler reads because of its flags and its environment.
namespace ksweep {

/// Variables that add to GCC's and Clang's search for headers, with the flag that does the same.
inline const std::vector<std::pair<const char*, const char*>> include_variables = {
    {"CPATH", "-I"}, {"CPLUS_INCLUDE_PATH", "-isystem"}};

/// The entries of a variable such as PATH. None where it is unset or empty.
Strings search_path(const char* variable);

/// The flags, with the contents of each "@file" in its place. `edit` is given every flag, at any
/// depth, before it is looked at.
Strings expand_response_files(const Strings& flags, const fs::path& folder,
                              const std::function<std::string(const std::string&)>& edit);

struct FlagPaths {
  Strings flags;  ///< With response files expanded.
  std::vector<fs::path> folders;
  std::vector<fs::path> system_folders;
  Strings files;  ///< Forced includes, response files, libraries and further inputs.
};

FlagPaths paths_in_flags(const Source& source);

}  // namespace ksweep
