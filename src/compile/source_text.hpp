#pragma once

#include <string>
#include <string_view>
#include <vector>

// What can be told of C++ without preprocessing it. Conditionals are not evaluated.
namespace ksweep {

struct Include {
  std::string name;  ///< Empty where a macro gives it.
  bool quoted = false;
  std::size_t begin = 0;  ///< The directive's place in the text. Both are 0 for __has_include.
  std::size_t end = 0;
};

/// From #include, #include_next and __has_include.
std::vector<Include> includes_in(std::string_view text);

/// What some files do with a name, outside comments and strings.
struct NameUse {
  bool tests = false;     ///< The preprocessor needs it, as in `#if NAME`.
  bool declares = false;  ///< As in `template <int NAME>`, which a macro would break.
  bool reads = false;     ///< A file uses it and does not declare it.

  void add(const NameUse& other) {
    *this = {tests || other.tests, declares || other.declares, reads || other.reads};
  }
};

NameUse use_of(std::string_view name, std::string_view text);

}  // namespace ksweep
