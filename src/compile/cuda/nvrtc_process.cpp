#include "compile/cuda/nvrtc_process.hpp"

#include <dlfcn.h>

#include <nlohmann/json.hpp>

#include "compile/cuda/nvrtc_library.hpp"
#include "compile/cuda/opened_files.hpp"
#include "compile/cuda/standard_headers.hpp"
#include "compile/device_code.hpp"
#include "support/error.hpp"

namespace ksweep {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NvrtcJob, file, text, options, entries, library)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NvrtcProduct, cubin, log, symbols, may_pin_l2)

namespace {

// MessagePack, as it carries any bytes in a string.
void save_packed(const fs::path& path, const nlohmann::json& message) {
  std::string bytes;
  nlohmann::json::to_msgpack(message, bytes);
  write_atomically(path, bytes, Durability::unsynced);
}

nlohmann::json load_packed(const fs::path& path) {
  return nlohmann::json::from_msgpack(try_read_file(path).value_or(""));
}

std::vector<const char*> c_strings(const Strings& strings) {
  std::vector<const char*> pointers;
  for (const std::string& text : strings) pointers.push_back(text.c_str());
  return pointers;
}

class Compilation {
 public:
  explicit Compilation(const NvrtcJob& job)
      : nvrtc_{SharedLibrary(job.library, {}, "NVRTC cannot be loaded")} {
    load_builtins();
    is_watched_ = watch_opened_files(nvrtc_.library);
    Strings names;
    Strings texts;
    for (const auto& [name, text] : standard_headers()) {
      names.push_back(name);
      texts.push_back(text);
    }
    check(nvrtc_.nvrtcCreateProgram(&program_, job.text.c_str(), job.file.c_str(),
                                    static_cast<int>(names.size()), c_strings(texts).data(),
                                    c_strings(names).data()));
    for (const std::string& entry : job.entries) {
      check(nvrtc_.nvrtcAddNameExpression(program_, entry.c_str()));
    }
    status_ = nvrtc_.nvrtcCompileProgram(program_, static_cast<int>(job.options.size()),
                                         c_strings(job.options).data());
  }

  bool is_watched() const { return is_watched_; }
  nvrtcResult status() const { return status_; }

  std::string log() const {
    std::string text = fetch(nvrtc_.nvrtcGetProgramLogSize, nvrtc_.nvrtcGetProgramLog);
    std::erase(text, '\0');
    return trim(text).empty() ? nvrtc_.nvrtcGetErrorString(status_) : text;
  }

  NvrtcProduct product(const Strings& entries) const {
    NvrtcProduct product{fetch(nvrtc_.nvrtcGetCUBINSize, nvrtc_.nvrtcGetCUBIN), log(), {}};
    // With only a virtual architecture there is no cubin, and the driver compiles the PTX.
    const std::string ptx = fetch(nvrtc_.nvrtcGetPTXSize, nvrtc_.nvrtcGetPTX);
    if (product.cubin.empty()) product.cubin = ptx;
    product.may_pin_l2 = has_eviction_policies(ptx);
    for (const std::string& entry : entries) {
      const char* symbol = nullptr;
      check(nvrtc_.nvrtcGetLoweredName(program_, entry.c_str(), &symbol));
      product.symbols.emplace_back(symbol);
    }
    return product;
  }

 private:
  // NVRTC opens this library by name, which fails when its folder is not on the loader's path.
  void load_builtins() const {
    int major = 0;
    int minor = 0;
    check(nvrtc_.nvrtcVersion(&major, &minor));
    const fs::path path = nvrtc_.library.path().parent_path() /
                          fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
    dlopen(path.c_str(), RTLD_LAZY);
  }

  void check(nvrtcResult result) const {
    if (result != NVRTC_SUCCESS) throw IoError("{}", nvrtc_.nvrtcGetErrorString(result));
  }

  template <typename GetSize, typename GetBytes>
  std::string fetch(GetSize get_size, GetBytes get_bytes) const {
    std::size_t size = 0;
    check(get_size(program_, &size));
    std::string bytes(size, '\0');
    if (size > 0) check(get_bytes(program_, bytes.data()));
    return bytes;
  }

  Nvrtc nvrtc_;
  bool is_watched_ = false;
  nvrtcProgram program_ = nullptr;  // Freed by the process's end.
  nvrtcResult status_ = NVRTC_SUCCESS;
};

}  // namespace

void NvrtcJob::save(const fs::path& folder) const { save_packed(folder / "job", *this); }
NvrtcJob NvrtcJob::load(const fs::path& folder) { return load_packed(folder / "job"); }

void NvrtcProduct::save(const fs::path& folder) const { save_packed(folder / "product", *this); }
NvrtcProduct NvrtcProduct::load(const fs::path& folder) { return load_packed(folder / "product"); }

int run_nvrtc_process(const fs::path& folder) {
  const NvrtcJob job = NvrtcJob::load(folder);
  const Compilation compilation(job);
  if (compilation.is_watched())
    write_atomically(folder / nvrtc_opened_files, join(opened_files(), {"\0", 1}),
                     Durability::unsynced);
  if (compilation.status() != NVRTC_SUCCESS) {
    fmt::print(stderr, "{}\n", compilation.log());
    const bool source_at_fault = compilation.status() == NVRTC_ERROR_COMPILATION ||
                                 compilation.status() == NVRTC_ERROR_INVALID_OPTION;
    return source_at_fault ? 1 : static_cast<int>(ExitCode::internal);
  }
  compilation.product(job.entries).save(folder);
  return 0;
}

}  // namespace ksweep
