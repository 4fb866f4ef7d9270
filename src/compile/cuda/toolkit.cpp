#include "compile/cuda/toolkit.hpp"

#include <cuda.h>
#include <fmt/format.h>

#include "support/process.hpp"

namespace ksweep {
namespace {

std::vector<fs::path> toolkit_roots() {
  std::vector<fs::path> roots;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto root = environment_variable(variable)) roots.emplace_back(*root);
  }
  roots.insert(roots.end(), {KSWEEP_CUDA_ROOT, "/usr/local/cuda", "/opt/cuda"});
  return roots;
}

}  // namespace

SharedLibrary load_toolkit_library(std::string_view name, std::string_view fix) {
  std::vector<fs::path> folders;
  for (const fs::path& root : toolkit_roots()) {
    folders.insert(folders.end(), {root / "lib64", root / "lib", root / "extras/CUPTI/lib64"});
  }
  return {fmt::format("lib{}.so.{}", name, CUDA_VERSION / 1000), folders, fix};
}

std::vector<fs::path> toolkit_include_folders(const fs::path& library) {
  std::vector<fs::path> roots = toolkit_roots();
  roots.insert(roots.begin(), library.parent_path().parent_path());
  for (const fs::path& root : roots) {
    const fs::path include = root / "include";
    if (!fs::exists(include / "cuda_bf16.h") || !fs::exists(include / "crt")) continue;
    if (fs::exists(include / "cccl")) return {include, include / "cccl"};
    return {include};
  }
  return {};
}

fs::path find_nvcc() {
  std::vector<fs::path> folders;
  for (const fs::path& root : toolkit_roots()) folders.push_back(root / "bin");
  for (const std::string& folder : split(environment_variable("PATH").value_or(""), ':'))
    folders.emplace_back(folder);
  for (const fs::path& folder : folders) {
    std::error_code missing;
    if (fs::is_regular_file(folder / "nvcc", missing)) return fs::canonical(folder / "nvcc");
  }
  return {};
}

}  // namespace ksweep
