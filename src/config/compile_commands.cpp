#include "config/compile_commands.hpp"

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>

#include "support/encoding.hpp"
#include "support/error.hpp"
#include "support/json.hpp"
#include "support/programs.hpp"

namespace ksweep {
namespace {

constexpr std::uint64_t most_database_bytes = 256 << 20;

struct ListedCommand {
  fs::path folder;
  fs::path file;
  const Json* json;
};

struct Option {
  std::string name;
  std::optional<std::string> value{};
};

// Options whose value may be the next word, by what becomes of them. ksweep chooses the output and
// the architecture itself, and a warning about its own lines must not fail a build.
const Strings path_options = {"-I",       "--include-path", "-isystem", "--system-include",
                              "-iquote",  "-idirafter",     "-include", "--pre-include",
                              "-imacros", "--sysroot",      "-isysroot"};
const Strings dropped_options = {"-o",
                                 "--output-file",
                                 "-x",
                                 "--x",
                                 "-MF",
                                 "-MT",
                                 "-MQ",
                                 "--dependency-output",
                                 "--dependency-target-name",
                                 "-arch",
                                 "--gpu-architecture",
                                 "-code",
                                 "--gpu-code",
                                 "-gencode",
                                 "--generate-code",
                                 "-rdc",
                                 "--relocatable-device-code",
                                 "-odir",
                                 "--keep-dir",
                                 "-t",
                                 "--threads"};
const Strings nvcc_pass_options = {"-Xcompiler", "--compiler-options", "-Xptxas", "--ptxas-options",
                                   "-Xcudafe",   "-Xfatbin",           "-Xclang", "-Xpreprocessor",
                                   "-ccbin",     "--compiler-bindir"};
const Strings macro_options = {"-D", "--define-macro", "-U", "--undefine-macro", "-std", "--std"};
const Strings dropped_switches = {"-c",
                                  "--compile",
                                  "-dc",
                                  "--device-c",
                                  "-dlto",
                                  "-G",
                                  "--device-debug",
                                  "-g",
                                  "-MD",
                                  "-MMD",
                                  "-MP",
                                  "--generate-dependencies-with-compile",
                                  "--keep",
                                  "-keep",
                                  "-ptx",
                                  "--ptx",
                                  "-cubin",
                                  "--cubin",
                                  "-fatbin",
                                  "--fatbin",
                                  "-Werror",
                                  "-fPIE",
                                  "-fpie"};

Strings words_of(const Json& command) {
  if (!command.contains("arguments"))
    return command_words(command.at("command").get<std::string>());
  return command["arguments"].get<Strings>();
}

// Takes one option off the front, in any of the spellings "-I x", "-Ix" and "-I=x".
Option take_option(std::deque<std::string>& words, bool is_nvcc) {
  static const Strings own_values = {"--options-file", "-optf"};
  static const Strings nvcc_values = {"-Werror", "--Werror"};
  const std::string word = words.front();
  words.pop_front();
  for (const Strings* names : {&path_options, &dropped_options, &nvcc_pass_options, &macro_options,
                               &own_values, &nvcc_values}) {
    if (names == &nvcc_values && !is_nvcc) continue;
    for (const std::string& name : *names) {
      if (word.starts_with(name + "=")) return {name, word.substr(name.size() + 1)};
      if (word != name || words.empty()) continue;
      Option option{name, words.front()};
      words.pop_front();
      return option;
    }
  }
  for (const std::string name : {"-I", "-D", "-U", "-isystem", "-iquote"}) {
    if (word.starts_with(name)) return {name, word.substr(name.size())};
  }
  return word.starts_with('@') ? Option{"--options-file", word.substr(1)} : Option{word};
}

std::vector<Option> options_of(const ListedCommand& command, const Strings& words, bool is_nvcc) {
  int files_left = 256;  // A response file may name itself.
  std::vector<Option> options;
  for (std::deque<std::string> pending(words.begin(), words.end()); !pending.empty();) {
    Option option = take_option(pending, is_nvcc);
    if (!option.value || (option.name != "--options-file" && option.name != "-optf")) {
      options.push_back(std::move(option));
    } else if (files_left-- > 0) {
      const Strings more = command_words(
          decode_text(read_input_file(command.folder / *option.value, most_database_bytes)));
      pending.insert(pending.begin(), more.begin(), more.end());
    }
  }
  return options;
}

// What any compiler understands, spelt for this one.
void add_portable(const std::string& name, const std::string& value, Toolchain toolchain,
                  Strings& flags) {
  if (name == "-D" || name == "--define-macro") {
    flags.push_back("-D" + value);
  } else if (name == "-U" || name == "--undefine-macro") {
    flags.push_back("-U" + value);
  } else if (name.ends_with("-std")) {
    const bool drops_gnu = toolchain != Toolchain::host && value.starts_with("gnu");
    flags.push_back("-std=" + (drops_gnu ? "c" + value.substr(3) : value));
  } else if (name == "-include" || name == "--pre-include") {
    flags.push_back((toolchain == Toolchain::host ? "-include" : "--pre-include=") + value);
  } else if (toolchain != Toolchain::nvrtc && (name == "-isystem" || name == "--system-include")) {
    flags.insert(flags.end(), {"-isystem", value});
  } else if (toolchain == Toolchain::host && name != "-I") {
    flags.insert(flags.end(), {name, value});
  } else if (name != "-imacros" && !name.ends_with("sysroot")) {
    flags.push_back("-I" + value);
  }
}

Strings flags_of(const ListedCommand& command, Toolchain toolchain) {
  const Strings words = words_of(*command.json);
  // The compiler may follow a launcher such as ccache.
  const auto first_flag = std::find_if(
      words.begin(), words.end(), [](const std::string& word) { return word.starts_with('-'); });
  const bool is_nvcc = std::any_of(words.begin(), first_flag, [](const std::string& word) {
    return fs::path(word).filename().string().starts_with("nvcc");
  });
  const bool is_same_compiler = toolchain == (is_nvcc ? Toolchain::nvcc : Toolchain::host);
  Strings flags;
  bool follows_flag = false;
  for (const auto& [name, value] : options_of(command, words, is_nvcc)) {
    // An unknown flag may take the next word, unless that is the source.
    const bool is_flag = name.starts_with('-');
    const bool is_value = std::exchange(follows_flag, false) &&
                          (command.folder / name).lexically_normal() != command.file;
    if (contains(dropped_options, name) || contains(dropped_switches, name) ||
        name.find("-Werror") != std::string::npos)
      continue;
    if (value && contains(path_options, name)) {
      add_portable(name, (command.folder / *value).string(), toolchain, flags);
    } else if (value && contains(macro_options, name)) {
      add_portable(name, *value, toolchain, flags);
    } else if (value && is_same_compiler) {
      flags.insert(flags.end(), {name, *value});
    } else if (is_same_compiler
                   ? is_flag || is_value
                   : is_nvcc && toolchain == Toolchain::nvrtc && name.ends_with("-use_fast_math")) {
      flags.push_back(name);
      follows_flag = is_flag;
    }
  }
  // The project has not asked for a newer standard than its compiler's default.
  if (std::none_of(flags.begin(), flags.end(),
                   [](const std::string& flag) { return flag.starts_with("-std="); }))
    flags.emplace_back(toolchain == Toolchain::host ? "-std=gnu++17" : "-std=c++17");
  return flags;
}

fs::path resolved(const fs::path& path) {
  std::error_code unreadable;
  return fs::weakly_canonical(fs::absolute(path), unreadable);
}

// A file of the same stem is nearest, and then one that shares the most folders.
const ListedCommand* nearest(const std::vector<ListedCommand>& commands, const fs::path& source,
                             Toolchain toolchain) {
  const ListedCommand* best = nullptr;
  std::pair<bool, std::ptrdiff_t> best_nearness;
  for (const ListedCommand& command : commands) {
    const fs::path kind = command.file.extension();
    if (kind == ".c" || (kind == ".cu") == (toolchain == Toolchain::host)) continue;
    const fs::path file = resolved(command.file);
    const auto parting =
        std::mismatch(file.begin(), file.end(), source.begin(), source.end()).first;
    const std::pair nearness(file.stem() == source.stem(), std::distance(file.begin(), parting));
    if (best != nullptr && nearness <= best_nearness) continue;
    best = &command;
    best_nearness = nearness;
  }
  return best;
}

std::optional<CompileCommand> command_among(const std::vector<ListedCommand>& commands,
                                            const fs::path& source, Toolchain toolchain,
                                            bool may_borrow) {
  std::optional<CompileCommand> found;
  for (const ListedCommand& command : commands) {
    std::error_code missing;
    if (!fs::equivalent(command.file, source, missing)) continue;
    const Strings flags = flags_of(command, toolchain);
    if (!found) found = {command.file, flags};
    found->has_rivals |= flags != found->flags;
  }
  const ListedCommand* lender =
      !found && may_borrow ? nearest(commands, resolved(source), toolchain) : nullptr;
  if (lender != nullptr) found = {lender->file, flags_of(*lender, toolchain)};
  return found;
}

}  // namespace

bool is_header(const fs::path& file) {
  return contains({".cuh", ".h", ".hh", ".hpp", ".hxx", ".inl", ".inc"}, file.extension().native());
}

std::optional<CompileCommand> find_compile_command(const fs::path& database, const fs::path& source,
                                                   Toolchain toolchain, bool may_borrow) {
  const std::string text = decode_text(read_input_file(database, most_database_bytes));
  const auto refuse = [&](std::string_view cause) {
    throw InputError(
        "{}: it is no compile database ({}); have CMake write one with "
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        database.string(), shorten(cause, 200));
  };
  try {
    const Json json =
        Json::parse(text, [&](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
          if (depth > static_cast<int>(most_json_depth)) refuse("it nests too deep");
          return true;
        });
    if (!json.is_array()) refuse("it holds no list");
    std::vector<ListedCommand> commands;
    for (const Json& command : json) {
      const fs::path folder =
          fs::absolute(database).parent_path() / command.at("directory").get<std::string>();
      commands.push_back(
          {folder, (folder / command.at("file").get<std::string>()).lexically_normal(), &command});
    }
    return command_among(commands, source, toolchain, may_borrow);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    refuse(cause.substr(cause.find(' ') + 1));
  }
  return std::nullopt;
}

}  // namespace ksweep
