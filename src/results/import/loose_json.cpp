#include "results/import/loose_json.hpp"

#include "support/json.hpp"
#include "support/text.hpp"

namespace ksweep {
namespace {

bool is_non_finite(std::string_view word) {
  if (word.starts_with('-')) word.remove_prefix(1);
  return word == "NaN" || word == "Infinity" || word == "nan" || word == "inf";
}

}  // namespace

MendedJson without_non_finite(std::string_view text) {
  MendedJson json;
  auto& [strict, is_too_deep, open_brackets] = json;
  strict.reserve(text.size() + 2);
  bool in_string = false;
  for (std::size_t at = 0; at < text.size() && !is_too_deep; ++at) {
    const char c = text[at];
    if (in_string) {
      strict += c;
      if (c == '\\' && at + 1 < text.size()) strict += text[++at];
      in_string = c != '"';
      continue;
    }
    if (c == 'N' || c == 'n' || c == 'I' || c == 'i' || c == '-') {
      const auto word = text.substr(at, text.find_first_of(",[]{}\" \t\r\n", at) - at);
      strict += is_non_finite(word) ? "null" : word;
      at += word.size() - 1;
      continue;
    }
    strict += c;
    in_string = c == '"';
    if (c == '{' || c == '[') open_brackets += c;
    if ((c == '}' || c == ']') && !open_brackets.empty()) open_brackets.pop_back();
    is_too_deep = open_brackets.size() > most_json_depth;
  }
  return json;
}

std::string lines_as_list(std::string text) {
  if (!trim(std::string_view(text).substr(0, text.find('\n'))).ends_with('}')) return text;
  Strings lines = split(text, '\n');
  std::size_t objects = 0;
  for (std::string& line : lines) {
    if (trim(line).empty()) continue;
    if (!trim(line).starts_with('{') || !trim(line).ends_with('}')) return text;
    line.insert(0, objects++ == 0 ? "[" : ",");
  }
  return objects > 1 ? join(lines, "\n") + "]" : text;
}

void close_cache(MendedJson& json) {
  if (json.open_brackets != "{" && json.open_brackets != "{{") return;
  std::string_view kept = trim(json.text);
  if (kept.ends_with(',')) kept = trim(kept.substr(0, kept.size() - 1));
  if ((kept.ends_with('}') || kept.ends_with('{')) &&
      kept.find("\"cache\"") != std::string_view::npos)
    json.text = std::string(kept) + std::string(json.open_brackets.size(), '}');
}

}  // namespace ksweep
