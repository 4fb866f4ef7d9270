#include "cli/output_paths.hpp"

#include <set>

#include "model/plan_buffers.hpp"
#include "support/gzip.hpp"
#include "support/pipes.hpp"
#include "targets/native/planner.hpp"

namespace ksweep {
namespace {

const fs::path default_folder = "results/local";

// A file called "sweep.json" says nothing by its name, so its results are named after the kernel.
std::string stem_for(const Sweep& sweep) {
  std::string stem = without_gz(sweep.file).stem();
  return stem == "sweep" || is_descriptor_path(sweep.file) ? file_stem(sweep.kernel.name) : stem;
}

}  // namespace

void refuse_if_input(const fs::path& path, const Sweep& sweep) {
  const Kernel& kernel = sweep.kernel;
  std::vector<fs::path> inputs = {sweep.file, sweep.shapes_file, kernel.where.file};
  for (const Program* program : all_programs(kernel)) {
    inputs.push_back(program->source);
    if (const auto& python = program->python)
      inputs.insert(inputs.end(), python->files.begin(), python->files.end());
  }
  for (const TensorFile* tensor : tensor_files(kernel)) {
    for (const fs::path& file : tensor->matching_files()) inputs.push_back(file);
  }
  if (kernel.baseline) inputs.push_back(kernel.baseline->file);
  refuse_overwriting(path, inputs);
}

void refuse_overwriting(const fs::path& output, const std::vector<fs::path>& inputs) {
  for (const fs::path& input : inputs) {
    std::error_code missing;
    if (fs::equivalent(output, input, missing)) {
      throw InputError("{}: the output would overwrite this input; choose another place with -o",
                       output.string());
    }
  }
}

std::vector<fs::path> output_paths(const std::string& output, std::span<const Sweep> sweeps,
                                   const std::string& suffix) {
  std::error_code unreadable;
  const bool is_folder = output.empty() || sweeps.size() > 1 || output.ends_with('/') ||
                         fs::is_directory(output, unreadable);
  if (is_folder && fs::is_regular_file(output, unreadable)) {
    throw InputError("-o {}: with several sweeps it names a folder, but this is a file", output);
  }
  std::vector<fs::path> paths;
  std::set<std::string> taken;
  for (const Sweep& sweep : sweeps) {
    std::string stem = stem_for(sweep);
    for (int copy = 2; !taken.insert(stem).second; ++copy) {
      stem = fmt::format("{}-{}", stem_for(sweep), copy);
    }
    const fs::path folder = output.empty() ? default_folder : fs::path(output);
    paths.push_back(is_folder ? folder / (stem + suffix + ".json") : fs::path(output));
    for (const Sweep& any : sweeps) refuse_if_input(paths.back(), any);
  }
  return paths;
}

void prepare_output(const fs::path& path) {
  ensure_writable(path);
  const fs::path ignore_file = default_folder / ".gitignore";
  if (path.parent_path() == default_folder && !fs::exists(ignore_file)) {
    write_atomically(ignore_file, "*\n");
  }
}

}  // namespace ksweep
