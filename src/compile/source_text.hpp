#pragma once

#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace ksweep {

struct Include {
  std::string name;
  bool quoted = false;
};

/// What a C++ file may depend on. Conditionals are not evaluated, so this errs toward more.
struct SourceText {
  std::vector<Include> includes;  ///< From #include, #include_next and __has_include.
  bool has_computed_include = false;
  std::unordered_set<std::string> identifiers;  ///< Outside comments; empty unless asked for.
};

SourceText read_source_text(std::string_view text, bool with_identifiers);

}  // namespace ksweep
