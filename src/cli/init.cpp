#include <algorithm>

#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "config/json_file.hpp"
#include "init/bundled_text.hpp"
#include "init/draft_config.hpp"
#include "init/draft_python.hpp"
#include "init/project.hpp"
#include "init/try_draft.hpp"
#include "support/encoding.hpp"
#include "support/shell.hpp"
#include "support/suggest.hpp"
#include "worker/client/worker.hpp"

namespace ksweep {
namespace {

struct InitFlags {
  std::string source;
  std::string kernel;
  std::string output;
  std::string target;
  std::string compile_commands;
};

bool wants_gpu_example(const InitFlags& flags) {
  if (!flags.target.empty()) return flags.target == "cuda";
  try {
    query_gpu();
    return true;
  } catch (const Error&) {
    print_note(
        "there is no GPU here, so the example is for the CPU; --target cuda writes the other");
    return false;
  }
}

const Signature& chosen_kernel(const SourceOutline& outline, const InitFlags& flags) {
  const auto& all = outline.kernels;
  if (all.empty()) {
    throw InputError("{}: it defines no __global__ function; give the file that holds the kernel",
                     flags.source);
  }
  Strings names;
  for (const Signature& kernel : all) {
    if (kernel.name == flags.kernel || short_name(kernel) == flags.kernel) return kernel;
    names.push_back(kernel.name);
  }
  if (!flags.kernel.empty()) {
    throw InputError("{}: --kernel: it defines no kernel \"{}\"; {}", flags.source, flags.kernel,
                     suggest(flags.kernel, names));
  }
  const auto promise = [](const Signature& kernel) {
    return std::pair(!looks_like_reference(kernel), kernel.template_parameters.size());
  };
  const Signature& best = *std::max_element(
      all.begin(), all.end(),
      [&](const Signature& a, const Signature& b) { return promise(a) < promise(b); });
  if (std::count_if(all.begin(), all.end(), std::not_fn(looks_like_reference)) > 1)
    print_note(fmt::format("taking {} of {}; --kernel names another", best.name, join(names)));
  return best;
}

bool is_taken(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(fs::symlink_status(path, unreadable));
}

void write_new(const fs::path& path, const std::string& text) {
  ensure_writable(path);
  write_atomically(path, text);
}

// Writes all of them or none, and the schemas where they are missing.
void write_new_files(const std::vector<NewFile>& files, const fs::path& folder) {
  const auto path_of = [&](const std::string& name) { return (folder / name).lexically_normal(); };
  for (const NewFile& file : files) {
    if (is_taken(path_of(file.name))) {
      throw InputError(
          "{}: it exists already, so nothing was written; move it, or choose another folder with "
          "-o",
          path_of(file.name).string());
    }
  }
  for (const auto& [name, text] : files) {
    write_new(path_of(name), text);
    print_output(fmt::format("wrote {}\n", path_of(name).string()));
  }
  for (const auto& [name, text] : schema_files()) {
    if (!is_taken(path_of(".ksweep/" + name))) write_new(path_of(".ksweep/" + name), text);
  }
}

void print_next_steps(std::string_view lead, const fs::path& sweep) {
  print_output(fmt::format("\n{lead}\n  ksweep check {sweep}\n  ksweep run {sweep}\n",
                           fmt::arg("lead", lead),
                           fmt::arg("sweep", shell_word(sweep.lexically_normal().string()))));
}

void init_from_source(const InitFlags& flags, const fs::path& folder) {
  const std::string text = decode_text(read_input_file(flags.source, most_config_bytes));
  SourceOutline outline = outline_source(text);
  const Signature& kernel = chosen_kernel(outline, flags);
  const std::string stem = short_name(kernel);
  // A pipe is gone afterwards, so the config names a copy of it.
  const bool is_copied = is_stream(flags.source);
  const fs::path source = is_copied ? folder / (stem + ".cu") : fs::path(flags.source);
  const Project project = is_copied ? Project() : find_project(source, flags.compile_commands);
  project.add_types_to(outline);
  const auto spelt = [&](const fs::path& path) {
    return fs::proximate(fs::absolute(path), fs::absolute(folder)).string();
  };
  BuildSetup setup{spelt(source), project.database.empty() ? "" : spelt(project.database)};
  for (const fs::path& include : project.include_folders)
    setup.include_folders.push_back(spelt(include));
  setup.uses_nvcc = project.database.empty() && outline.has_host_code;

  const std::string config_name = stem + ".config.json";
  const fs::path config_file = (folder / config_name).lexically_normal();
  const fs::path sweep_file = folder / (stem + ".sweep.json");
  const DraftedFiles drafted = draft_config(outline, kernel, setup, config_name);
  std::vector<NewFile> files = {{config_name, drafted.config},
                                {stem + ".sweep.json", drafted.sweep}};
  if (is_copied) files.insert(files.begin(), {stem + ".cu", text});
  write_new_files(files, folder);

  DraftTrial trial = try_draft(sweep_file, config_file);
  if (trial.fails_to_compile && project.database.empty() && !setup.uses_nvcc) {
    setup.uses_nvcc = true;
    write_atomically(config_file, draft_config(outline, kernel, setup, config_name).config);
    trial = try_draft(sweep_file, config_file);
  }
  print_output(fmt::format("\n{} is built by {}.\n{}\n", source.filename().string(),
                           !project.database.empty() ? "nvcc, with the flags in " +
                                                           fs::proximate(project.database).string()
                           : setup.uses_nvcc ? "nvcc"
                                             : "NVRTC",
                           trial.report));
  print_next_steps("Go through each TODO, and then:", sweep_file);
}

void init_from_python(const InitFlags& flags, const fs::path& folder) {
  const auto [kernel, kernels, files] = draft_python(flags.source, flags.kernel, folder);
  if (flags.kernel.empty() && kernels.size() > 1)
    print_note(fmt::format("taking {} of {}; --kernel names another", kernel, join(kernels)));
  write_new_files(files, folder);
  const fs::path sweep_file = folder / files.back().name;
  const fs::path config_file = (folder / files[files.size() - 2].name).lexically_normal();
  print_output("\n" + try_draft(sweep_file, config_file).report + "\n");
  print_next_steps("Go through each TODO, and then:", sweep_file);
}

ExitCode init(const InitFlags& flags) {
  if (flags.source.empty() ? !flags.kernel.empty() : flags.target == "host")
    throw InputError("--kernel goes with a CUDA file, and --target without one; leave one out");
  const bool is_python = flags.source.ends_with(".py");
  if ((flags.source.empty() || is_python) && !flags.compile_commands.empty())
    throw InputError("--compile-commands goes with a CUDA file; name one");
  const fs::path folder = flags.output.empty() ? "." : flags.output;
  if (!flags.source.empty()) {
    is_python ? init_from_python(flags, folder) : init_from_source(flags, folder);
    return ExitCode::done;
  }
  const std::vector<NewFile> files = example_files(wants_gpu_example(flags));
  write_new_files(files, folder);
  print_next_steps("Next:", folder / files.back().name);
  return ExitCode::done;
}

}  // namespace

Subcommand init_subcommand() {
  const auto given = std::make_shared<InitFlags>();
  return make_subcommand(
      "init", "Write a config and a sweep for your kernel, or an example", given,
      {
          text_flag("source", given->source, "KERNEL.cu",
                    "Your CUDA or Triton file (default: write an example)"),
          text_flag("--kernel", given->kernel, "NAME",
                    "Which function, where the file has several"),
          text_flag("--compile-commands", given->compile_commands, "FILE",
                    "The project's compile database (default: look for one)"),
          text_flag("-o,--output", given->output, "DIR", "Folder to write in (default: this one)"),
          choice_flag("--target", given->target, {"cuda", "host"},
                      "The example's (default: cuda where there is a GPU)"),
      },
      init);
}

}  // namespace ksweep
