#include "compile/dependency_lists.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <set>

#include "compile/flag_paths.hpp"
#include "support/process.hpp"

namespace ksweep {
namespace {

void add_existing(const Strings& files, const Source& source, const fs::path& scratch,
                  Strings& list, std::string& gap) {
  for (const std::string& file : files) {
    if (file.starts_with(scratch.native())) continue;
    std::error_code missing;
    if (!fs::exists(source.folder / file, missing))
      gap = fmt::format("the compiler lists {}, which is no file",
                        fs::path(file).filename().string());
    list.push_back(file);
  }
}

// Linkers differ in how they escape a rule, but all follow it with a line for each input.
Strings files_in_linker_list(std::string_view list) {
  std::set<std::string> files;
  for (std::string& line : split(list, '\n')) {
    if (!line.ends_with(':')) continue;
    line.pop_back();
    files.insert(
        line.find('\\') == std::string::npos ? line : join(files_in_make_rule("x: " + line), " "));
  }
  return {files.begin(), files.end()};
}

}  // namespace

std::string compiler_variables() {
  std::string text;
  for (const char* name :
       {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH",
        "COMPILER_PATH", "GCC_EXEC_PREFIX", "SOURCE_DATE_EPOCH", "CCC_OVERRIDE_OPTIONS",
        "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "INCLUDES", "SYSTEM_INCLUDES",
        "LIBRARIES", "CUDAFE_FLAGS", "PTXAS_FLAGS"}) {
    if (const auto value = environment_variable(name)) text += fmt::format("{}={}\n", name, *value);
  }
  return text;
}

std::vector<fs::path> search_folders_in_log(std::string_view log) {
  std::vector<fs::path> folders;
  bool is_listing = false;
  for (const std::string& line : split(log, '\n')) {
    if (line.starts_with("End of search list")) is_listing = false;
    if (is_listing) folders.emplace_back(trim(line));
    if (line.starts_with("#include <...> search starts")) is_listing = true;
  }
  return folders;
}

Strings files_in_make_rule(std::string_view rule) {
  Strings files = {""};
  for (std::size_t at = std::min(rule.find(": "), rule.size()) + 1;
       at < rule.size() && rule[at] != '\n'; ++at) {
    const std::string_view pair = rule.substr(at, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "\\:" || pair == "$$") {
      files.back() += rule[++at];
    } else if (pair == "\\\n" || rule[at] == ' ') {
      if (rule[at] != ' ') ++at;
      files.emplace_back();
    } else {
      files.back() += rule[at];
    }
  }
  std::erase(files, "");
  return files;
}

// A marker reads `# 1 "path" 1`, where the last 1 means that the file is entered.
Strings files_in_line_markers(std::string_view text) {
  constexpr std::string_view start = "\n# 1 \"";
  std::set<std::string> files;
  for (auto at = text.find(start); at != std::string_view::npos; at = text.find(start, at)) {
    std::string file;
    for (at += start.size(); at < text.size() && text[at] != '"'; ++at)
      file += text[at] == '\\' && at + 1 < text.size() ? text[++at] : text[at];
    if (text.substr(at, 3) == "\" 1" && !file.starts_with('<')) files.insert(file);
  }
  return {files.begin(), files.end()};
}

bool is_host_source(const std::string& flag) {
  return !flag.starts_with('-') &&
         contains({".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".S"},
                  fs::path(flag).extension().native());
}

void add_headers(const Strings& files, const Source& source, const fs::path& scratch,
                 Dependencies& found) {
  add_existing(files, source, scratch, found.headers, found.gap);
}

std::optional<std::string> linker_list_flag(const fs::path& scratch) {
  // Binutils has it from 2.35 on.
  static const bool is_known =
      run_command({{"ld", "--help"}}, 60).output.find("--dependency-file") != std::string::npos;
  if (!is_known) return std::nullopt;
  return "--dependency-file=" + (scratch / "linked.d").string();
}

void add_linked_files(const Source& source, const fs::path& scratch, Dependencies& found) {
  const auto list = try_read_file(scratch / "linked.d");
  if (!list && !paths_in_flags(source).are_plain)
    found.gap = "the linker does not list the files that it reads";
  add_existing(files_in_linker_list(list.value_or("")), source, scratch, found.others, found.gap);
  for (const std::string& file : found.others) {
    const Descriptor library(open((source.folder / file).c_str(), O_RDONLY | O_CLOEXEC));
    if (read_part(library.get(), 0, 7) == "!<thin>")
      found.gap =
          fs::path(file).filename().string() + " is a thin archive, whose members lie elsewhere";
  }
}

}  // namespace ksweep
