#include "results/import/python_json.hpp"

#include "support/json.hpp"
#include "support/text.hpp"

namespace ksweep {

std::string as_strict_json(std::string_view text, const Location& where) {
  text = trim(text);
  std::string strict;
  strict.reserve(text.size() + 2);
  std::string open_brackets;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (in_string) {
      strict += c;
      if (c == '\\' && at + 1 < text.size()) strict += text[++at];
      in_string = c != '"';
      continue;
    }
    if (c == 'N' || c == 'I' || c == '-') {
      const auto word = text.substr(at, text.find_first_of(",]} \r\n", at) - at);
      strict += word == "NaN" || word == "Infinity" || word == "-Infinity" ? "null" : word;
      at += word.size() - 1;
      continue;
    }
    strict += c;
    in_string = c == '"';
    if (c == '{' || c == '[') open_brackets += c;
    if ((c == '}' || c == ']') && !open_brackets.empty()) open_brackets.pop_back();
    if (open_brackets.size() > most_json_depth) {
      where.fail("nesting is past the limit of {} levels; this is no recorded space",
                 most_json_depth);
    }
  }
  if (open_brackets == "{{" && (strict.ends_with(',') || strict.ends_with('{'))) {
    if (strict.ends_with(',')) strict.pop_back();
    strict += "}}";
  }
  return strict;
}

}  // namespace ksweep
