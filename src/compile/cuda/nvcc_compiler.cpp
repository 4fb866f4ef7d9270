#include "compile/cuda/nvcc_compiler.hpp"

#include <fmt/format.h>

#include <map>

#include "compile/compiler_log.hpp"
#include "compile/cuda/toolkit.hpp"
#include "compile/dependency_lists.hpp"
#include "compile/device_code.hpp"
#include "compile/flag_paths.hpp"
#include "compile/launcher_resources.hpp"
#include "compile/scoped_source.hpp"
#include "compile/trampolines.hpp"
#include "support/digest.hpp"

namespace ksweep {
namespace {

// Taking its address instantiates a kernel, even a static one, and the PTX then tells its symbol.
std::string kernel_pointers(const std::vector<Entry>& entries) {
  std::string text;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    text += fmt::format(
        "#line 1 \"entry\"\nextern \"C\" {{ __device__ __attribute__((used)) void* {} = "
        "(void*)&{}; }}\n",
        entry_symbol(i), entries[i].name);
  }
  return text;
}

// Reads and clears an entry's pointer, and exports its kernel. Empty if it is no kernel.
std::string export_kernel(std::string& ptx, std::size_t entry) {
  const std::string label = " " + entry_symbol(entry) + " = ";
  const auto found = ptx.find(label);
  if (found == std::string::npos) return "";
  const std::size_t start = found + label.size();
  std::string symbol = ptx.substr(start, ptx.find(';', start) - start);
  ptx.replace(start, symbol.size(), "0");
  const std::string head = ".entry " + symbol;
  for (const char* after : {"\n", "("}) {
    for (auto at = ptx.find("\n" + head + after); at != std::string::npos;
         at = ptx.find("\n" + head + after, at))
      ptx.insert(at + 1, ".visible ");
  }
  return ptx.find(head + "(") == std::string::npos ? "" : symbol;
}

// The compilation of one unit, in a scratch folder.
class NvccRun {
 public:
  NvccRun(const fs::path& nvcc, const std::string& architecture, const Unit& unit, fs::path scratch,
          std::stop_token stop)
      : source_(&unit.source),
        scratch_(std::move(scratch)),
        stop_(std::move(stop)),
        arguments_{nvcc} {
    const Strings flags = paths_in_flags(unit.source).flags;
    if (!has_flag(flags, {"-std", "--std"})) arguments_.emplace_back("-std=c++20");
    if (!has_flag(flags, {"-O"})) arguments_.emplace_back("-O3");
    if (!has_flag(flags, {"-arch", "--gpu-architecture", "-gencode", "--generate-code"}))
      arguments_.push_back(
          fmt::format("-gencode=arch=compute_{0},code=sm_{0}", architecture.substr(3)));
    for (const fs::path& folder : unit.source.include_folders)
      arguments_.push_back("-I" +
                           link_to(folder, fmt::format("include{}", links_.size())).string());
    std::string macros;
    for (const std::string& macro : unit.macros) macros += define_line(macro);
    write_atomically(scratch_ / "macros.h", macros, Durability::unsynced);
    arguments_.insert(arguments_.end(), {"--pre-include", scratch_ / "macros.h", "-Xptxas=-v"});
    const fs::path folder = link_to(fs::absolute(unit.source.file).parent_path(), "source");
    text_ =
        scoped_source(unit, folder)
            .value_or(fmt::format("#include \"source/{}\"", unit.source.file.filename().string())) +
        "\n";
  }

  CompileOutput kernels(const std::vector<Entry>& entries) {
    const CommandResult front_end =
        compile(kernel_pointers(entries), {"-ptx", "-o", scratch_ / "all.ptx"});
    auto ptx = front_end.ending.succeeded() ? try_read_file(scratch_ / "all.ptx") : std::nullopt;
    CompileOutput output = !ptx              ? failed_compile(front_end)
                           : entries.empty() ? CompileOutput()
                                             : assemble(std::move(*ptx), entries);
    output.dependencies = headers();
    return output;
  }

  CompileOutput launchers(const std::vector<Entry>& entries) {
    // Host code that no entry reaches is dropped, so what it calls need not be linked.
    Strings options = {"--shared", "-o", scratch_ / "module.so",
                       "-Xcompiler=-fPIC,-fvisibility=hidden,-ffunction-sections,-fdata-sections",
                       "-Xlinker=-z,defs,--gc-sections"};
    if (const auto flag = linker_list_flag(scratch_)) options.push_back("-Xlinker=" + *flag);
    for (const char* name : {"lib64", "lib"}) {
      const fs::path folder = fs::path(arguments_[0]).parent_path().parent_path() / name;
      options.insert(options.end(), {"-L" + folder.string(), "-Xlinker=-rpath," + folder.string()});
    }
    const CommandResult result = compile(trampolines(entries, true), options);
    CompileOutput output = built_library(result, scratch_ / "module.so", entries.size(), true);
    const std::string object = try_read_file(scratch_ / "ksweep_unit.o").value_or("");
    for (Build& build : output.builds)
      build.resources = launcher_resources(object, build.symbol, result.output);
    output.dependencies = headers();
    if (output.dependencies && !output.error)
      add_linked_files(*source_, scratch_, *output.dependencies);
    return output;
  }

  std::optional<Dependencies> preprocess() {
    return compile("", {"-E", "-o", scratch_ / "only.ii"}).ending.succeeded() ? headers()
                                                                              : std::nullopt;
  }

 private:
  // nvcc passes its arguments through a shell, so the user's paths reach it by plain names.
  fs::path link_to(const fs::path& folder, const std::string& name) {
    fs::path link = scratch_ / name;
    fs::create_directory_symlink(fs::absolute(folder), link);
    links_[link.string() + "/"] = fs::absolute(folder).string() + "/";
    return link;
  }

  CommandResult compile(const std::string& generated, Strings options) const {
    write_atomically(scratch_ / "ksweep_unit.cu", text_ + generated, Durability::unsynced);
    options.insert(options.end(), {scratch_ / "ksweep_unit.cu", "--keep", "--keep-dir", scratch_});
    return run(options);
  }

  CommandResult run(const Strings& options) const {
    Strings arguments = arguments_;
    arguments.insert(arguments.end(), options.begin(), options.end());
    for (const std::string& flag : source_->flags) {
      arguments.push_back(flag);
      if (flag.starts_with('-') || fs::path(flag).extension() != ".so") continue;
      // The worker must find a library of the user's own, wherever it runs.
      arguments.back() = fs::absolute(source_->folder / flag);
      arguments.push_back("-Xlinker=-rpath," + fs::path(arguments.back()).parent_path().string());
    }
    return run_command({arguments, source_->folder, {"LC_ALL=C", "TMPDIR=" + scratch_.string()}},
                       compile_limit_seconds, stop_);
  }

  // The file's other kernels are left out, as far as a command line can name the wanted ones.
  CompileOutput assemble(std::string ptx, const std::vector<Entry>& entries) const {
    constexpr std::size_t longest_list = 60'000;
    Strings symbols;
    for (const Entry& entry : entries) {
      if (symbols.emplace_back(export_kernel(ptx, symbols.size())).empty())
        return {.error = entry.name + " is not a __global__ function", .error_is_final = true};
    }
    write_atomically(scratch_ / "kernels.ptx", ptx, Durability::unsynced);
    Strings options = {"-cubin", scratch_ / "kernels.ptx", "-o", scratch_ / "kernels.cubin"};
    if (const std::string list = join(symbols, ","); list.size() <= longest_list)
      options.push_back("--entries=" + list);
    const CommandResult result = run(options);
    const auto image =
        result.ending.succeeded() ? try_read_file(scratch_ / "kernels.cubin") : std::nullopt;
    if (!image) return failed_compile(result);
    const auto module = std::make_shared<const Module>(
        Module{digest_of(*image), *image, has_eviction_policies(ptx)});
    CompileOutput output;
    for (const std::string& symbol : symbols)
      output.builds.push_back({module, symbol, resources_in_log(result.output, symbol)});
    return output;
  }

  // nvcc's own -M reads the same line markers, but takes only one input.
  std::optional<Dependencies> headers() const {
    std::optional<Dependencies> found;
    for (const fs::directory_entry& kept : fs::directory_iterator(scratch_)) {
      if (kept.path().extension() != ".ii" && kept.path().extension() != ".i") continue;
      Strings files = files_in_line_markers(try_read_file(kept.path()).value_or(""));
      for (std::string& file : files) {
        for (const auto& [link, folder] : links_) {
          if (file.starts_with(link)) file.replace(0, link.size(), folder);
        }
      }
      add_headers(files, *source_, scratch_, found ? *found : found.emplace());
    }
    // It hands other sources straight to the host compiler, which leaves no markers.
    for (const std::string& file : paths_in_flags(*source_).files) {
      if (found && is_host_source(file)) found->gap = "nvcc does not list the headers of " + file;
    }
    return found;
  }

  const Source* source_;
  fs::path scratch_;
  std::stop_token stop_;
  Strings arguments_;
  std::map<std::string, std::string> links_;
  std::string text_;
};

class NvccCompiler : public Compiler {
 public:
  explicit NvccCompiler(std::string architecture) : architecture_(std::move(architecture)) {
    const std::string host = environment_variable("NVCC_CCBIN").value_or("gcc");
    const std::string host_log =
        run_command({{host, "-E", "-v", "-x", "c++", "/dev/null"}, "/", {"LC_ALL=C"}}, 60).output;
    const fs::path include = nvcc_.parent_path().parent_path() / "include";
    headers_.folders = search_folders_in_log(host_log);
    headers_.folders.insert(headers_.folders.begin(), {include, include / "cccl"});
    for (const char* variable : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
      for (std::string& flag : command_words(environment_variable(variable).value_or("")))
        headers_.flags.push_back(std::move(flag));
    }
    const std::string version = run_command({{nvcc_, "--version"}}, 60).output;
    // As in "release 13.0, V13.0.88".
    if (const auto at = version.find(", V"); at != std::string::npos)
      name_ += " " + split(version.substr(at + 3), '\n')[0];
    identity_ = digest_of(nvcc_.string() + version + host_log +
                          try_read_file(nvcc_.parent_path() / "nvcc.profile").value_or("") +
                          architecture_ + compiler_variables() + trampolines({{"entry"}}, true) +
                          kernel_pointers({{"entry"}}));
  }

  std::string name() const override { return name_; }
  std::string identity() const override { return identity_; }
  std::string identity_for(SourceKind kind) const override {
    return identity_ + (kind == SourceKind::launcher ? " launcher" : " kernel");
  }
  const SystemHeaders& system_headers(SourceKind /*kind*/) const override { return headers_; }

  CompileOutput compile(const Unit& unit, const std::vector<Entry>& entries,
                        const fs::path& scratch, const std::stop_token& stop) const override {
    const bool is_launcher = unit.source.kind == SourceKind::launcher;
    if (nvcc_.empty()) {
      return {.error = fmt::format("{} needs nvcc; install the whole toolkit, or set CUDA_HOME",
                                   is_launcher ? "a launcher" : "this source")};
    }
    NvccRun run(nvcc_, architecture_, unit, scratch, stop);
    return is_launcher ? run.launchers(entries) : run.kernels(entries);
  }

  std::optional<Dependencies> list_headers(const Unit& unit,
                                           const fs::path& scratch) const override {
    if (nvcc_.empty()) return std::nullopt;
    return NvccRun(nvcc_, architecture_, unit, scratch, {}).preprocess();
  }

 private:
  std::string architecture_;
  fs::path nvcc_ = find_nvcc();
  SystemHeaders headers_;
  std::string name_ = "nvcc";
  std::string identity_;
};

}  // namespace

std::unique_ptr<Compiler> make_nvcc_compiler(const std::string& architecture) {
  return std::make_unique<NvccCompiler>(architecture);
}

}  // namespace ksweep
