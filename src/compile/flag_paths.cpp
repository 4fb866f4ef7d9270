#include "compile/flag_paths.hpp"

#include <deque>

#include "support/process.hpp"

namespace ksweep {
namespace {

// GCC's rules: blanks part words, either quote joins them, and a backslash escapes anything.
Strings response_words(std::string_view text) {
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

// "-Wp,-Ia,-Ib" hands flags to another tool, and nvcc has its own name for "@".
Strings as_plain_flags(const Strings& flags) {
  Strings plain;
  bool is_options_file = false;
  for (const std::string& flag : flags) {
    const bool is_list = flag.starts_with("-Wp,") || flag.starts_with("-Wl,");
    const std::string name = flag.substr(0, flag.find(is_list ? ',' : '='));
    const std::string value = flag.substr(std::min(flag.size(), name.size() + 1));
    if (std::exchange(is_options_file, false)) {
      plain.push_back("@" + flag);
    } else if (name == "--options-file" || name == "-optf") {
      is_options_file = value.empty();
      if (!value.empty()) plain.push_back("@" + value);
    } else if (is_list || name == "-Xcompiler" || name == "--compiler-options") {
      for (const std::string& part : value.empty() ? Strings() : split(value, ','))
        plain.push_back(part);
    } else if (flag != "-Xpreprocessor") {
      plain.push_back(flag);
    }
  }
  return plain;
}

void sort_paths(const fs::path& folder, FlagPaths& paths) {
  const Strings folder_flags = {"--include-path",
                                "--include-directory",
                                "--system-include",
                                "-isystem",
                                "-iquote",
                                "-idirafter",
                                "-I"};
  const Strings file_flags = {"--pre-include", "--include", "-include", "-imacros"};
  const Strings flags = as_plain_flags(paths.flags);
  Strings library_folders;
  Strings libraries;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const auto value_of = [&](const Strings& names) -> std::optional<std::string> {
      for (const std::string& name : names) {
        if (flags[i] == name && i + 1 < flags.size()) return flags[++i];
        if (!flags[i].starts_with(name)) continue;
        const std::string_view value = trim(std::string_view(flags[i]).substr(name.size()));
        return std::string(value.substr(value.starts_with('=') ? 1 : 0));
      }
      return std::nullopt;
    };
    if (const auto headers = value_of(folder_flags)) {
      paths.folders.push_back(folder / *headers);
    } else if (const auto file = value_of(file_flags)) {
      paths.files.push_back(*file);
    } else if (const auto place = value_of({"-L"})) {
      // An absolute folder holds installed libraries, which are large and seldom change.
      if (!place->starts_with('/')) library_folders.push_back(*place);
    } else if (const auto library = value_of({"-l"})) {
      libraries.insert(libraries.end(), {"lib" + *library + ".a", "lib" + *library + ".so"});
    } else if (!flags[i].starts_with('-')) {
      paths.files.push_back(flags[i]);
    }
  }
  for (const std::string& place : library_folders) {
    for (const std::string& library : libraries) paths.files.push_back(place + "/" + library);
  }
}

}  // namespace

Strings search_path(const char* variable) {
  const std::string value = environment_variable(variable).value_or("");
  return value.empty() ? Strings() : split(value, ':');
}

Strings expand_response_files(const Strings& flags, const fs::path& folder,
                              const std::function<std::string(const std::string&)>& edit) {
  int files_left = 256;  // A file may name itself.
  Strings expanded;
  for (std::deque<std::string> pending(flags.begin(), flags.end()); !pending.empty();) {
    const std::string flag = edit(pending.front());
    pending.pop_front();
    std::error_code missing;
    if (flag.starts_with('@') && fs::is_regular_file(folder / flag.substr(1), missing) &&
        files_left-- > 0) {
      const Strings words = response_words(try_read_file(folder / flag.substr(1)).value_or(""));
      pending.insert(pending.begin(), words.begin(), words.end());
    } else {
      expanded.push_back(flag);
    }
  }
  return expanded;
}

FlagPaths paths_in_flags(const Source& source) {
  FlagPaths paths;
  paths.flags =
      expand_response_files(as_plain_flags(source.flags), source.folder, [&](const auto& flag) {
        if (flag.starts_with('@')) paths.files.push_back(flag.substr(1));
        return flag;
      });
  sort_paths(source.folder, paths);
  for (const auto& variable : include_variables) {
    for (const std::string& entry : search_path(variable.first))
      (entry.starts_with('/') ? paths.system_folders : paths.folders)
          .push_back(source.folder / entry);
  }
  return paths;
}

}  // namespace ksweep
