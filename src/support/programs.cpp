#include "support/programs.hpp"

#include <unistd.h>

#include "support/process.hpp"

namespace ksweep {

Strings search_path(const char* variable) {
  const std::string value = environment_variable(variable).value_or("");
  return value.empty() ? Strings() : split(value, ':');
}

fs::path find_program(const std::string& name, const std::vector<fs::path>& before,
                      const std::vector<fs::path>& after) {
  std::vector<fs::path> folders = before;
  for (const std::string& folder : search_path("PATH")) folders.emplace_back(folder);
  folders.insert(folders.end(), after.begin(), after.end());
  for (const fs::path& folder : folders) {
    const fs::path program = folder / name;
    std::error_code missing;
    if (!folder.empty() && fs::is_regular_file(program, missing) &&
        access(program.c_str(), X_OK) == 0)
      return fs::canonical(program);
  }
  return {};
}

Strings command_words(std::string_view text) {
  Strings words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\\' && at + 1 < text.size()) {
      words.back() += text[++at];
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  return words;
}

}  // namespace ksweep
