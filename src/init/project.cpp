#include "init/project.hpp"

#include <algorithm>

#include "config/compile_commands.hpp"
#include "support/error.hpp"

namespace ksweep {
namespace {

// The nearest first. They end at the top of its repository, and never reach the system's folders.
std::vector<fs::path> folders_above(const fs::path& source) {
  std::vector<fs::path> folders;
  std::error_code unreadable;
  for (fs::path folder = fs::weakly_canonical(fs::absolute(source), unreadable).parent_path();
       std::distance(folder.begin(), folder.end()) > 2 || folders.empty();
       folder = folder.parent_path()) {
    folders.push_back(folder);
    if (fs::exists(folder / ".git", unreadable)) break;
  }
  return folders;
}

std::vector<fs::path> subfolders(const fs::path& folder) {
  std::vector<fs::path> found;
  std::error_code ended;
  for (fs::directory_iterator item(folder, ended); item != end(item); item.increment(ended)) {
    if (std::error_code unreadable; item->is_directory(unreadable)) found.push_back(item->path());
  }
  std::sort(found.begin(), found.end());
  return found;
}

// As in ./, build/, cmake-build-release/ and out/build/release/.
void add_build_folders(const fs::path& folder, int depth, std::vector<fs::path>& found) {
  found.push_back(folder);
  for (const fs::path& inner : depth < 3 ? subfolders(folder) : std::vector<fs::path>()) {
    const std::string name = inner.filename();
    if (name.find("build") != std::string::npos || name == "out") {
      add_build_folders(inner, depth + 1, found);
    } else if (depth > 0) {
      found.push_back(inner);
    }
  }
}

// A header may borrow flags only from a project that it is part of.
std::optional<CompileCommand> find_database(const fs::path& source, fs::path& database) {
  std::vector<fs::path> roots = folders_above(source);
  const std::size_t above = roots.size();
  roots.push_back(fs::current_path());
  for (std::size_t i = 0; i < roots.size(); ++i) {
    std::vector<fs::path> folders;
    add_build_folders(roots[i], 0, folders);
    for (const fs::path& folder : folders) {
      const fs::path file = folder / "compile_commands.json";
      std::error_code missing;
      if (!fs::is_regular_file(file, missing)) continue;
      if (auto command =
              find_compile_command(file, source, Toolchain::nvcc, is_header(source) && i < above)) {
        database = file;
        return command;
      }
    }
  }
  return std::nullopt;
}

std::optional<fs::path> folder_with_any(const std::set<std::string>& headers,
                                        const fs::path& source) {
  for (const fs::path& above : folders_above(source)) {
    for (const fs::path& folder : {above, above / "include"}) {
      std::error_code missing;
      const auto is_there = [&](const std::string& header) {
        return fs::is_regular_file(folder / header, missing);
      };
      if (std::any_of(headers.begin(), headers.end(), is_there)) return folder;
    }
  }
  return std::nullopt;
}

}  // namespace

void Project::add_types_to(SourceOutline& outline) const {
  for (const SharedText& text : texts) {
    SourceOutline header = outline_source(*text);
    outline.types.merge(header.types);
    outline.constants.merge(header.constants);
  }
}

Project find_project(const fs::path& source, const fs::path& database) {
  Project project{database};
  const auto command =
      database.empty() ? find_database(source, project.database)
                       : find_compile_command(database, source, Toolchain::nvcc, is_header(source));
  if (!command && !database.empty()) {
    throw InputError(
        "{}: it has no command for {}; configure the project so that it builds this file",
        database.string(), source.string());
  }
  const SystemHeaders none;
  SourceScanner scanner(none);
  // Each folder can lead to more headers.
  while (true) {
    const SourceScan scan = scanner.scan({.file = source,
                                          .flags = command ? command->flags : Strings(),
                                          .include_folders = project.include_folders});
    project.texts = scan.user_texts;
    const auto folder = command ? std::nullopt : folder_with_any(scan.missing, source);
    if (!folder ||
        std::count(project.include_folders.begin(), project.include_folders.end(), *folder) > 0)
      return project;
    project.include_folders.push_back(*folder);
  }
}

}  // namespace ksweep
