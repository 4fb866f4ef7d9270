#include "compile/cuda/nvrtc_compiler.hpp"

#include <algorithm>

#include "compile/compiler_log.hpp"
#include "compile/cuda/nvrtc_library.hpp"
#include "compile/cuda/nvrtc_process.hpp"
#include "compile/cuda/standard_headers.hpp"
#include "compile/flag_paths.hpp"
#include "compile/scoped_source.hpp"
#include "support/digest.hpp"
#include "support/encoding.hpp"
#include "support/error.hpp"

namespace ksweep {
namespace {

// Which toolkit to install for an architecture that the one at hand cannot build for.
const char* toolkit_for(int architecture) {
  if (architecture < 75) return "CUDA 12";
  if (architecture == 100 || architecture == 120) return "CUDA 12.8 or later";
  if (architecture == 103 || architecture == 121) return "CUDA 12.9 or later";
  return architecture == 110 ? "CUDA 13.0 or later" : "a toolkit that lists it";
}

class NvrtcCompiler : public Compiler {
 public:
  explicit NvrtcCompiler(std::string architecture) : architecture_(std::move(architecture)) {
    const Nvrtc nvrtc;
    nvrtc.nvrtcVersion(&major_, &minor_);
    path_ = nvrtc.library.path();
    require_architecture(nvrtc);
    // The version number leaves out the patch level; the file's name and size tell patches apart.
    library_ = fmt::format("{} {}", path_.filename().string(), fs::file_size(path_));
    headers_ = {toolkit_include_folders(path_, major_), standard_headers(), {}, true};
  }

  std::string name() const override { return fmt::format("NVRTC {}.{}", major_, minor_); }
  std::string identity() const override {
    std::string text = name() + library_ + join(default_options({}));
    for (const fs::path& folder : headers_.folders) text += folder.native();
    for (const auto& [name, header] : headers_.built_in) text += name + header;
    return text;
  }
  const SystemHeaders& system_headers(SourceKind /*kind*/) const override { return headers_; }

  CompileOutput compile(const Unit& unit, const std::vector<Entry>& entries,
                        const fs::path& scratch, const std::stop_token& stop) const override {
    job_for(unit, entries).save(scratch);
    const CommandResult result =
        run_command({{own_executable, nvrtc_command, scratch}, unit.source.folder},
                    compile_limit_seconds, stop);
    CompileOutput output = result.ending.succeeded() ? built(scratch) : failed_compile(result);
    if (const auto opened = try_read_file(scratch / nvrtc_opened_files)) {
      output.dependencies = {.headers = split(*opened, '\0')};
    } else if (!output.error) {
      output.dependencies = {.gap = "the files that this NVRTC opens cannot be watched"};
    }
    return output;
  }

 private:
  static CompileOutput built(const fs::path& scratch) {
    const NvrtcProduct product = NvrtcProduct::load(scratch);
    const auto module = std::make_shared<const Module>(
        Module{digest_of(product.cubin), product.cubin, product.may_pin_l2});
    CompileOutput output;
    for (const std::string& symbol : product.symbols) {
      output.builds.push_back({module, symbol, resources_in_log(product.log, symbol)});
    }
    return output;
  }

  // Otherwise every variant would fail to compile, as if its source were at fault.
  void require_architecture(const Nvrtc& nvrtc) const {
    int count = 0;
    nvrtc.nvrtcGetNumSupportedArchs(&count);
    std::vector<int> supported(count);
    nvrtc.nvrtcGetSupportedArchs(supported.data());
    const int wanted = std::stoi(architecture_.substr(3));
    const bool lacks_families = architecture_.ends_with('f') && major_ * 100 + minor_ < 1209;
    if (!lacks_families && std::count(supported.begin(), supported.end(), wanted) > 0) return;
    throw MachineError("NVRTC {}.{} ({}) cannot build for {}, only for sm_{}; set CUDA_HOME to {}",
                       major_, minor_, path_.string(), architecture_, fmt::join(supported, ", sm_"),
                       lacks_families ? "CUDA 12.9 or later" : toolkit_for(wanted));
  }

  Strings default_options(const Strings& flags) const {
    Strings options = {"--device-as-default-execution-space", "--ptxas-options=-v"};
    if (!has_flag(flags, {"-arch", "--gpu-architecture"})) {
      options.push_back("--gpu-architecture=" + architecture_);
    }
    if (!has_flag(flags, {"-std", "--std"})) options.emplace_back("--std=c++20");
    // NVRTC's own cache would start the driver in every process, and a hit prints no resources.
    if (major_ * 100 + minor_ >= 1209) options.emplace_back("--no-cache");
    return options;
  }

  NvrtcJob job_for(const Unit& unit, const std::vector<Entry>& entries) const {
    const Source& source = unit.source;
    NvrtcJob job{fs::absolute(source.file), source.text, default_options(source.flags), {}, path_};
    if (const auto text = scoped_source(unit, fs::absolute(source.file).parent_path()))
      job.text = *text;
    if (job.text.empty()) job.text = decode_text(try_read_file(source.file).value_or(""));
    for (const fs::path& folder : source.include_folders) {
      job.options.push_back("-I" + fs::absolute(folder).string());
    }
    job.options.insert(job.options.end(), source.flags.begin(), source.flags.end());
    for (const fs::path& folder : headers_.folders) job.options.push_back("-I" + folder.string());
    for (const std::string& macro : unit.macros) job.options.push_back("-D" + macro);
    for (const Entry& entry : entries) job.entries.push_back(entry.name);
    return job;
  }

  std::string architecture_;
  int major_ = 0;
  int minor_ = 0;
  fs::path path_;
  std::string library_;
  SystemHeaders headers_;
};

}  // namespace

std::unique_ptr<Compiler> make_nvrtc_compiler(const std::string& architecture) {
  return std::make_unique<NvrtcCompiler>(architecture);
}

}  // namespace ksweep
