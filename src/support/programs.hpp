#pragma once

#include <vector>

#include "support/files.hpp"
#include "support/text.hpp"

namespace ksweep {

/// The entries of a variable such as PATH. None where it is unset or empty.
Strings search_path(const char* variable);

/// The first program of that name in `before`, on the PATH, or in `after`, with links resolved.
/// Empty when there is none.
fs::path find_program(const std::string& name, const std::vector<fs::path>& before = {},
                      const std::vector<fs::path>& after = {});

/// A command line or a response file as words, by GCC's rules: blanks part them, either quote joins
/// them, and a backslash escapes anything.
Strings command_words(std::string_view text);

}  // namespace ksweep
