#include "compile/flag_paths.hpp"

#include <algorithm>
#include <deque>

namespace ksweep {
namespace {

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

// Whether it is known to name no file, or only a folder of headers that the scan searches.
bool is_plain_flag(const std::string& flag) {
  if (flag.starts_with("-f")) return flag.find('=') == std::string::npos;
  if (flag.starts_with("-W")) return flag.find(',') == std::string::npos;
  const std::string_view name = std::string_view(flag).substr(flag.starts_with("--") ? 1 : 0);
  const auto starts = {"-D",        "-U",
                       "-I",        "-O",
                       "-g",        "-m",
                       "-std",      "-arch",
                       "-lineinfo", "-use_fast_math",
                       "-expt",     "-extended-lambda",
                       "-ftz",      "-fmad",
                       "-prec-"};
  return std::any_of(starts.begin(), starts.end(),
                     [&](const char* start) { return name.starts_with(start); });
}

// Any word of a flag may name a file that the compiler does not list: a plugin, a profile, specs.
void watch_named_files(const std::string& flag, const fs::path& folder, Strings& watched) {
  for (const std::string& part : split(flag, ',')) {
    for (const std::string& word : split(part, '=')) {
      std::error_code missing;
      if (fs::is_regular_file(folder / word, missing)) watched.push_back(word);
    }
  }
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
  paths.are_plain = std::all_of(flags.begin(), flags.end(), is_plain_flag);
  for (const std::string& flag : flags) {
    if (!is_plain_flag(flag)) watch_named_files(flag, folder, paths.watched);
  }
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
    } else if (const auto host = value_of({"-ccbin", "--compiler-bindir"})) {
      paths.watched.push_back(find_program(*host, {folder}));
    } else if (const auto place = value_of({"-L", "--library-path"})) {
      library_folders.push_back(*place);
    } else if (is_plain_flag(flags[i])) {
      continue;
    } else if (const auto library = value_of({"-l", "--library"})) {
      libraries.insert(libraries.end(), {"lib" + *library + ".a", "lib" + *library + ".so"});
    } else if (!flags[i].starts_with('-')) {
      paths.files.push_back(flags[i]);
    }
  }
  for (const std::string& place : library_folders) {
    // An absolute folder holds installed libraries, which are no part of the user's sources.
    for (const std::string& library : libraries)
      (place.starts_with('/') ? paths.watched : paths.files).push_back(place + "/" + library);
  }
  for (const std::string& library : libraries) {
    for (const std::string& place : search_path("LIBRARY_PATH"))
      paths.watched.push_back(fs::path(place) / library);
  }
}

}  // namespace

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
      const Strings words = command_words(try_read_file(folder / flag.substr(1)).value_or(""));
      pending.insert(pending.begin(), words.begin(), words.end());
    } else {
      expanded.push_back(flag);
    }
  }
  return expanded;
}

bool has_flag(const Strings& flags, std::initializer_list<std::string_view> starts) {
  return std::find_first_of(flags.begin(), flags.end(), starts.begin(), starts.end(),
                            [](const std::string& flag, std::string_view start) {
                              return flag.starts_with(start);
                            }) != flags.end();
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
