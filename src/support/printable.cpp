#include "support/printable.hpp"

#include <algorithm>

namespace ksweep {

std::string printable(std::string_view text) {
  std::string shown(text);
  for (char& c : shown) {
    if (c == '\t' || c == '\r') c = ' ';
    if (c != '\n' && std::iscntrl(static_cast<unsigned char>(c)) != 0) c = '?';
  }
  return shown;
}

std::string single_line(std::string_view text) {
  std::string line = printable(text);
  std::replace(line.begin(), line.end(), '\n', ' ');
  return line;
}

std::string without_absolute_paths(std::string_view text) {
  constexpr std::string_view before_path = " \t\n\"'(=`";
  constexpr std::string_view after_path = " \t\n\"'():,`";
  std::string cleaned;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '/' && (at == 0 || before_path.find(text[at - 1]) != std::string_view::npos)) {
      const auto path = text.substr(at, text.find_first_of(after_path, at) - at);
      const auto last_slash = path.rfind('/');
      if (last_slash > 1) {
        at += last_slash;
        continue;
      }
    }
    cleaned += text[at];
  }
  return cleaned;
}

}  // namespace ksweep
