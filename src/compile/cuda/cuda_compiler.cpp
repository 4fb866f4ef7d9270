#include "compile/cuda/cuda_compiler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "compile/cuda/nvrtc_compiler.hpp"
#include "compile/cuda/toolkit.hpp"
#include "compile/trampolines.hpp"
#include "support/digest.hpp"

namespace ksweep {
namespace {

// Nothing is known of such code's cache policies, so the flush assumes the worst.
CompileOutput take_prebuilt(const Source& source, const std::vector<Entry>& entries) {
  const auto image = try_read_file(source.file);
  if (!image) return {.error = source.file.filename().string() + " cannot be read"};
  const auto module = std::make_shared<const Module>(Module{digest_of(*image), *image, true});
  CompileOutput output;
  for (const Entry& entry : entries) output.builds.push_back({module, entry.name});
  return output;
}

class CudaCompiler : public Compiler {
 public:
  explicit CudaCompiler(const std::string& architecture)
      : architecture_(architecture), nvrtc_(make_nvrtc_compiler(architecture)) {}

  std::string name() const override { return nvrtc_->name(); }
  std::string identity() const override { return nvrtc_->identity(); }
  const SystemHeaders& system_headers() const override { return nvrtc_->system_headers(); }

  std::string identity_for(SourceKind kind) const override {
    if (kind != SourceKind::launcher) return kind == SourceKind::prebuilt ? "prebuilt" : "";
    std::call_once(asked_nvcc_, [&] {
      nvcc_identity_ = nvcc_.string() + run_command({{nvcc_, "--version"}}, 60).output +
                       run_command({{"c++", "--version"}}, 60).output +
                       trampolines({{"entry"}}, true);
    });
    return nvcc_identity_;
  }

  CompileOutput compile(const Unit& unit, const std::vector<Entry>& entries,
                        const fs::path& scratch, const std::stop_token& stop) const override {
    if (unit.source.kind == SourceKind::compiled)
      return nvrtc_->compile(unit, entries, scratch, stop);
    if (unit.source.kind == SourceKind::prebuilt) return take_prebuilt(unit.source, entries);
    if (nvcc_.empty())
      return {.error = "a launcher needs nvcc; install the whole toolkit, or set CUDA_HOME"};
    // nvcc passes its arguments through a shell, so the user's paths reach it by plain names.
    fs::create_directory_symlink(fs::absolute(unit.source.file).parent_path(), scratch / "source");
    write_atomically(scratch / "launch.cu",
                     fmt::format("#include \"source/{}\"\n{}", unit.source.file.filename().string(),
                                 trampolines(entries, true)),
                     Durability::unsynced);
    const Command command{nvcc_arguments(unit, scratch),
                          unit.source.folder,
                          {"LC_ALL=C", "TMPDIR=" + scratch.string()}};
    return built_library(run_command(command, compile_limit_seconds, stop), scratch / "module.so",
                         entries.size(), true);
  }

 private:
  Strings nvcc_arguments(const Unit& unit, const fs::path& scratch) const {
    const Strings& flags = unit.source.flags;
    const auto sets = [&](const Strings& names) {
      return std::find_first_of(flags.begin(), flags.end(), names.begin(), names.end(),
                                [](const std::string& flag, const std::string& name) {
                                  return flag.starts_with(name);
                                }) != flags.end();
    };
    Strings arguments = {nvcc_,
                         "--shared",
                         "-Xcompiler=-fPIC,-fvisibility=hidden",
                         "-Xlinker=-z,defs",
                         scratch / "launch.cu",
                         "-o",
                         scratch / "module.so"};
    if (!sets({"-std", "--std"})) arguments.emplace_back("-std=c++20");
    if (!sets({"-O"})) arguments.emplace_back("-O3");
    if (!sets({"-arch", "--gpu-architecture", "-gencode", "--generate-code"}))
      arguments.push_back(
          fmt::format("-gencode=arch=compute_{0},code=sm_{0}", architecture_.substr(3)));
    for (const char* name : {"lib64", "lib"}) {
      const fs::path folder = nvcc_.parent_path().parent_path() / name;
      arguments.insert(arguments.end(),
                       {"-L" + folder.string(), "-Xlinker=-rpath," + folder.string()});
    }
    for (const fs::path& folder : unit.source.include_folders) {
      const fs::path link = scratch / fmt::format("include{}", arguments.size());
      fs::create_directory_symlink(fs::absolute(folder), link);
      arguments.push_back("-I" + link.string());
    }
    std::string macros;
    for (std::string macro : unit.macros)
      macros += "#define " + macro.replace(macro.find('='), 1, " ") + "\n";
    write_atomically(scratch / "macros.h", macros, Durability::unsynced);
    arguments.insert(arguments.end(), {"--pre-include", scratch / "macros.h"});
    for (const std::string& flag : flags) {
      arguments.push_back(flag);
      if (flag.starts_with('-') || fs::path(flag).extension() != ".so") continue;
      // The worker must find a library of the user's own, wherever it runs.
      arguments.back() = fs::absolute(unit.source.folder / flag);
      arguments.push_back("-Xlinker=-rpath," + fs::path(arguments.back()).parent_path().string());
    }
    return arguments;
  }

  std::string architecture_;
  std::unique_ptr<Compiler> nvrtc_;
  fs::path nvcc_ = find_nvcc();
  mutable std::once_flag asked_nvcc_;
  mutable std::string nvcc_identity_;
};

}  // namespace

std::unique_ptr<Compiler> make_cuda_compiler(const std::string& architecture) {
  return std::make_unique<CudaCompiler>(architecture);
}

}  // namespace ksweep
