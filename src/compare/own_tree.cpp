#include "compare/own_tree.hpp"

#include <unistd.h>

#include <algorithm>

#include "compile/flag_paths.hpp"
#include "compile/source_scan.hpp"
#include "model/plan_buffers.hpp"
#include "support/process.hpp"
#include "targets/native/planner.hpp"

namespace ksweep {
namespace {

std::vector<std::pair<const char*, const char*>> search_variables() {
  auto variables = include_variables;
  variables.emplace_back("LIBRARY_PATH", "-L");
  return variables;
}

bool names_repository(const std::string& text, const fs::path& repository) {
  return Relocation(repository, "/dev/null").text(text) != text;
}

void refuse_if_left_behind(const fs::path& file, const Location& where,
                           const Relocation& relocation) {
  if (!relocation.is_left_behind(file)) return;
  where.fail(
      "it reads {} from the working tree, so both sides would use the same file; reach it by a "
      "path that stays inside the repository",
      fs::canonical(file).string());
}

// Flags in these reach both sides' builds, and cannot be told apart.
void refuse_flags_in_variables(const Program& program, const Relocation& relocation) {
  const bool by_nvcc = is_built_by_nvcc(program.kind);
  for (const std::string& name :
       by_nvcc ? Strings{"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"} : Strings{"CXX"}) {
    const std::string value = environment_variable(name.c_str()).value_or("");
    const std::string flags = value.substr(by_nvcc ? 0 : std::min(value.find(' '), value.size()));
    if (relocation.text(flags) == flags) continue;
    throw InputError(
        "{} names the working tree, which both sides would then read; move that flag to the "
        "config's \"flags\"",
        name);
  }
}

void confine_program(Program& program, bool reads_variables, const Relocation& relocation) {
  const auto expanded = [&](bool moved) {
    return expand_response_files(program.flags, program.folder, [&](const std::string& flag) {
      return moved ? relocation.text(flag) : flag;
    });
  };
  if (Strings moved = expanded(true); moved != expanded(false)) program.flags = std::move(moved);
  std::vector<fs::path> other_folders;
  for (const auto& [variable, flag] : search_variables()) {
    for (const std::string& entry : reads_variables ? search_path(variable) : Strings()) {
      if (names_repository(entry, relocation.repository())) {
        program.flags.insert(program.flags.end(), {flag, relocation.text(entry)});
      } else if (entry.starts_with('/')) {
        other_folders.emplace_back(entry);
      }
    }
  }
  if (relocation.moves_nothing()) return;
  if (reads_variables) refuse_flags_in_variables(program, relocation);

  Source source = source_of(program);
  source.include_folders.insert(source.include_folders.end(), other_folders.begin(),
                                other_folders.end());
  const SystemHeaders none;
  SourceScan scan;
  // Each rewritten #include can lead to more headers.
  for (bool has_changed = true; has_changed;) {
    scan = SourceScanner(none).scan(source);
    has_changed = false;
    for (const auto& file : scan.user_files)
      has_changed |= relocation.rewrite_text_file(file.first);
  }
  for (const auto& file : scan.user_files)
    refuse_if_left_behind(file.first, program.where, relocation);
}

// Inherited variables that name the repository, such as PYTHONPATH, as this side needs them.
Strings moved_variables(const Relocation& relocation) {
  const Strings unrelated = {"_", "PWD", "OLDPWD", "HOME", "TMPDIR", "CUDA_HOME", "KSWEEP"};
  Strings variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable.starts_with("KSWEEP_") ||
        contains(unrelated, variable.substr(0, variable.find('='))))
      continue;
    if (std::string moved = relocation.text(variable); moved != variable)
      variables.push_back(std::move(moved));
  }
  return variables;
}

void confine_commands(Implementation& implementation, const Relocation& relocation) {
  CommandSpec& spec = implementation.command;
  const Strings variables = moved_variables(relocation);
  for (std::vector<Template>* words : {&spec.build, &spec.check, &spec.command}) {
    for (const Template& word : *words) {
      if (word.size() != 1) continue;
      const fs::path file = implementation.program.folder / std::get<std::string>(word[0]);
      refuse_if_left_behind(file, implementation.program.where, relocation);
      relocation.rewrite_text_file(file);
    }
    // Through `env`, so that the program is also looked up in the side's own PATH.
    std::vector<Template> prefix = {Template{"env"}};
    for (const std::string& variable : variables) {
      const bool is_set_by_config =
          words != &spec.build &&
          std::any_of(spec.environment.begin(), spec.environment.end(),
                      [&](const auto& own) { return variable.starts_with(own.first + "="); });
      if (!is_set_by_config) prefix.push_back(Template{variable});
    }
    if (!words->empty() && prefix.size() > 1)
      words->insert(words->begin(), prefix.begin(), prefix.end());
  }
}

}  // namespace

void keep_to_own_tree(Sweep& sweep, const Relocation& relocation) {
  Kernel& kernel = sweep.kernel;
  for (const fs::path& file : {sweep.file, fs::path(kernel.where.file), sweep.shapes_file})
    refuse_if_left_behind(file, {sweep.file.string(), ""}, relocation);
  const auto confine = [&](Program& program) {
    if (program.python) {
      for (const fs::path& file : program.python->files)
        refuse_if_left_behind(file, program.where, relocation);
      return;
    }
    // NVRTC reads no variables.
    confine_program(program, !kernel.runs_gpu_kernels() || is_built_by_nvcc(program.kind),
                    relocation);
  };
  if (kernel.reference) confine(*kernel.reference);
  for (PrepareStep& step : kernel.prepare) confine(step.program);
  for (Program& neighbour : kernel.neighbours) confine(neighbour);
  for (Buffer& buffer : kernel.buffers) {
    if (buffer.fill.generator) confine(*buffer.fill.generator);
  }
  for (const TensorFile* tensor : tensor_files(kernel)) {
    for (const fs::path& file : tensor->matching_files())
      refuse_if_left_behind(file, tensor->where, relocation);
  }
  for (Implementation& one : kernel.implementations) {
    if (!kernel.runs_commands()) {
      confine(one.program);
    } else if (!relocation.moves_nothing()) {
      confine_commands(one, relocation);
    }
  }
}

SearchPathsWithout::SearchPathsWithout(const fs::path& repository) {
  for (const auto& [variable, flag] : search_variables()) {
    Strings entries = search_path(variable);
    const std::string original = join(entries, ":");
    if (std::erase_if(entries,
                      [&](const auto& entry) { return names_repository(entry, repository); }) == 0)
      continue;
    original_.emplace_back(variable, original);
    entries.empty() ? unsetenv(variable) : setenv(variable, join(entries, ":").c_str(), 1);
  }
}

SearchPathsWithout::~SearchPathsWithout() {
  for (const auto& [variable, value] : original_) setenv(variable, value.c_str(), 1);
}

}  // namespace ksweep
