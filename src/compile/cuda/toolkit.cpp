#include "compile/cuda/toolkit.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <array>

#include "support/error.hpp"
#include "support/process.hpp"
#include "support/programs.hpp"

namespace ksweep {
namespace {

struct ToolkitLibrary {
  std::string file;  ///< A path, or a name that the loader knows.
  int major = 0;
};

bool is_present(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable);
}

std::vector<fs::path> chosen_roots() {
  std::vector<fs::path> roots;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto root = environment_variable(variable)) roots.push_back(fs::absolute(*root));
  }
  return roots;
}

std::vector<fs::path> usual_roots() {
  // The Python package names the folders of NVIDIA's wheels, which PyTorch brings.
  const Strings wheels = search_path("KSWEEP_NVIDIA_WHEELS");
  std::vector<fs::path> roots(wheels.begin(), wheels.end());
  roots.insert(roots.end(), {KSWEEP_CUDA_ROOT, "/usr/local/cuda", "/opt/cuda"});
  return roots;
}

std::vector<fs::path> toolkit_roots() {
  std::vector<fs::path> roots = chosen_roots();
  for (const fs::path& root : usual_roots()) roots.push_back(root);
  return roots;
}

// As in CUDA_VERSION; 0 without a driver. Asking does not start it.
int driver_cuda_version() {
  int version = 0;
  try {
    load_driver_library("").function<CUresult(int*)>("cuDriverGetVersion")(&version);
  } catch (const MachineError&) {
  }
  return version;
}

// The release that ksweep was built with comes first, unless the driver is too old for it.
std::array<int, 2> majors_by_preference() {
  const bool prefers_12 = CUDA_VERSION / 1000 == 12 || driver_cuda_version() / 1000 == 12;
  return prefers_12 ? std::array{12, 13} : std::array{13, 12};
}

std::string soname_of(std::string_view name, int major) {
  return fmt::format("lib{}.so.{}", name, major);
}

// A root may also be the `nvidia` folder of NVIDIA's wheels, which holds cu13 or cuda_<name>.
std::optional<ToolkitLibrary> library_under(const fs::path& root, std::string_view name,
                                            int major) {
  for (const std::string& folder : Strings{"lib64", "lib", "extras/CUPTI/lib64", "cu13/lib",
                                           fmt::format("cuda_{}/lib", name)}) {
    const fs::path file = root / folder / soname_of(name, major);
    if (is_present(file)) return ToolkitLibrary{file, major};
  }
  return std::nullopt;
}

std::optional<ToolkitLibrary> find_toolkit_library(std::string_view name) {
  const std::array<int, 2> majors = majors_by_preference();
  for (const fs::path& root : chosen_roots()) {
    for (const int major : majors) {
      if (auto found = library_under(root, name, major)) return found;
    }
  }
  for (const int major : majors) {
    const std::string file = soname_of(name, major);
    if (dlopen(file.c_str(), RTLD_LAZY) != nullptr) return ToolkitLibrary{file, major};
    for (const fs::path& root : usual_roots()) {
      if (auto found = library_under(root, name, major)) return found;
    }
  }
  return std::nullopt;
}

std::vector<fs::path> include_folders_under(const fs::path& root) {
  const fs::path include = root / "include";
  if (!is_present(include / "cuda_bf16.h") || !is_present(include / "crt")) return {};
  if (is_present(include / "cccl")) return {include, include / "cccl"};
  return {include};
}

// CUDA 12's wheels each have an include folder of their own.
std::vector<fs::path> include_folders_of_wheels(const fs::path& wheels) {
  if (!is_present(wheels / "cuda_runtime/include/cuda_bf16.h")) return {};
  std::vector<fs::path> folders;
  for (const char* wheel : {"cuda_runtime", "cuda_nvcc", "cuda_cccl"}) {
    if (is_present(wheels / wheel / "include")) folders.push_back(wheels / wheel / "include");
  }
  return folders;
}

}  // namespace

SharedLibrary load_driver_library(std::string_view fix) {
  return {"libcuda.so.1", {"/usr/local/nvidia/lib64", "/usr/lib/wsl/lib"}, fix};
}

SharedLibrary load_toolkit_library(std::string_view name, std::string_view fix) {
  if (const auto found = find_toolkit_library(name)) return {found->file, {}, fix};
  throw MachineError(
      "{} (neither {} nor {} is in CUDA_HOME, on the loader's path or in /usr/local/cuda)", fix,
      soname_of(name, 12), soname_of(name, 13));
}

void require_driver_for(std::string_view name) {
  const int driver = driver_cuda_version();
  if (driver / 1000 != 12) return;
  const auto found = find_toolkit_library(name);
  if (!found || found->major == 12) return;
  throw MachineError(
      "{} is of CUDA 13, but the driver supports only CUDA 12.{}; set CUDA_HOME to a CUDA 12 "
      "toolkit, or upgrade the driver to 580 or later",
      found->file, driver % 1000 / 10);
}

std::vector<fs::path> toolkit_include_folders(const fs::path& library, int major) {
  const fs::path own_root = library.parent_path().parent_path();
  std::vector<fs::path> folders = include_folders_under(own_root);
  if (folders.empty() && own_root.filename() == "cuda_nvrtc")
    folders = include_folders_of_wheels(own_root.parent_path());
  // Another major release's headers may use what this compiler lacks.
  const std::string version_line = fmt::format("#define CUDA_VERSION {}", major);
  for (const fs::path& root : toolkit_roots()) {
    if (folders.empty() &&
        try_read_file(root / "include/cuda.h").value_or("").find(version_line) != std::string::npos)
      folders = include_folders_under(root);
  }
  // PyTorch's packages lack crt and CCCL, which the narrow floats do not need.
  if (folders.empty() && is_present(own_root / "include/cuda_bf16.h"))
    return {own_root / "include"};
  return folders;
}

fs::path find_nvcc() {
  std::vector<fs::path> folders;
  for (const fs::path& root : toolkit_roots()) folders.push_back(root / "bin");
  return find_program("nvcc", folders);
}

}  // namespace ksweep
