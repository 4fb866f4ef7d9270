#pragma once

#include <string>
#include <string_view>

// Other tools write things that JSON does not allow.
namespace ksweep {

struct MendedJson {
  std::string text;
  bool is_too_deep = false;     ///< Past `most_json_depth`; the text is then incomplete.
  std::string open_brackets{};  ///< Those that the text never closes.
};

/// Puts null for NaN and the infinities, as Python and C++ print them.
MendedJson without_non_finite(std::string_view text);

/// JSON Lines as one list, with the same line numbers. Any other text is returned as it is.
std::string lines_as_list(std::string text);

/// Kernel Tuner appends to its cache, and closes it only when the run ends. This closes one that
/// stops between two entries.
void close_cache(MendedJson& json);

}  // namespace ksweep
