#include <algorithm>

#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "config/json_file.hpp"
#include "init/bundled_text.hpp"
#include "init/draft_config.hpp"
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

std::vector<NewFile> files_for_source(const InitFlags& flags, const fs::path& folder) {
  const std::string text = decode_text(read_input_file(flags.source, most_config_bytes));
  const SourceOutline outline = outline_source(text);
  const Signature& kernel = chosen_kernel(outline, flags);
  if (outline.has_host_code) {
    print_note(
        fmt::format("warning: {} also holds host code, which NVRTC refuses; put that and its "
                    "headers inside #ifndef __CUDACC_RTC__",
                    flags.source));
  }
  const std::string stem = short_name(kernel);
  // A pipe is gone afterwards, so the config names a copy of it.
  const bool is_copied = is_stream(flags.source);
  const fs::path source = is_copied ? folder / (stem + ".cu") : fs::path(flags.source);
  const auto [config, sweep] =
      draft_config(outline, kernel, fs::proximate(fs::absolute(source), fs::absolute(folder)),
                   stem + ".config.json");
  std::vector<NewFile> files = {{stem + ".config.json", config}, {stem + ".sweep.json", sweep}};
  if (is_copied) files.insert(files.begin(), {stem + ".cu", text});
  return files;
}

bool is_taken(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(fs::symlink_status(path, unreadable));
}

void write_new(const fs::path& path, const std::string& text) {
  ensure_writable(path);
  write_atomically(path, text);
}

ExitCode init(const InitFlags& flags) {
  if (flags.source.empty() ? !flags.kernel.empty() : flags.target == "host")
    throw InputError("--kernel goes with a CUDA file, and --target without one; leave one out");
  const fs::path folder = flags.output.empty() ? "." : flags.output;
  const auto path_of = [&](const std::string& name) { return (folder / name).lexically_normal(); };
  const std::vector<NewFile> files = flags.source.empty() ? example_files(wants_gpu_example(flags))
                                                          : files_for_source(flags, folder);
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
  print_output(fmt::format("\n{}  ksweep check {sweep}\n  ksweep run {sweep}\n",
                           flags.source.empty() ? "Next:\n" : "Go through each TODO, and then:\n",
                           fmt::arg("sweep", shell_word(path_of(files.back().name).string()))));
  return ExitCode::done;
}

}  // namespace

Subcommand init_subcommand() {
  const auto given = std::make_shared<InitFlags>();
  return make_subcommand(
      "init", "Write a config and a sweep for your kernel, or an example", given,
      {
          text_flag("source", given->source, "KERNEL.cu",
                    "Your kernel's file (default: write an example)"),
          text_flag("--kernel", given->kernel, "NAME",
                    "Which function, where the file has several"),
          text_flag("-o,--output", given->output, "DIR", "Folder to write in (default: this one)"),
          choice_flag("--target", given->target, {"cuda", "host"},
                      "The example's (default: cuda where there is a GPU)"),
      },
      init);
}

}  // namespace ksweep
