#include "support/shell.hpp"

#include <algorithm>

namespace ksweep {

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char c) {
    return is_identifier_part(c) || std::string_view("+,-./:=@%").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain)) return std::string(text);
  return "'" + join(split(text, '\''), R"('\'')") + "'";
}

std::string shell_line(Strings words) {
  for (std::string& word : words) word = shell_word(word);
  return join(words, " ");
}

}  // namespace ksweep
