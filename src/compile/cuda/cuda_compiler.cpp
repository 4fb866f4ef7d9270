#include "compile/cuda/cuda_compiler.hpp"

#include <mutex>

#include "compile/cuda/nvcc_compiler.hpp"
#include "compile/cuda/nvrtc_compiler.hpp"
#include "support/digest.hpp"

namespace ksweep {
namespace {

// Nothing is known of such code's cache policies, so the flush assumes the worst.
CompileOutput take_prebuilt(const Source& source, const std::vector<Entry>& entries) {
  const auto image = try_read_file(source.file);
  if (!image) return {.error = source.file.filename().string() + " cannot be read"};
  const auto module = std::make_shared<const Module>(Module{digest_of(*image), *image, true});
  CompileOutput output{.dependencies = Dependencies()};
  for (const Entry& entry : entries) output.builds.push_back({module, entry.name});
  return output;
}

class CudaCompiler : public Compiler {
 public:
  explicit CudaCompiler(const std::string& architecture)
      : architecture_(architecture), nvrtc_(make_nvrtc_compiler(architecture)) {}

  std::string name() const override { return nvrtc_->name(); }
  std::string name_for(SourceKind kind) const override { return compiler_for(kind).name(); }
  std::string identity() const override { return nvrtc_->identity(); }

  const SystemHeaders& system_headers(SourceKind kind) const override {
    return compiler_for(kind).system_headers(kind);
  }

  std::string identity_for(SourceKind kind) const override {
    if (kind == SourceKind::prebuilt) return "prebuilt";
    return compiler_for(kind).identity_for(kind);
  }

  CompileOutput compile(const Unit& unit, const std::vector<Entry>& entries,
                        const fs::path& scratch, const std::stop_token& stop) const override {
    if (unit.source.kind == SourceKind::prebuilt) return take_prebuilt(unit.source, entries);
    return compiler_for(unit.source.kind).compile(unit, entries, scratch, stop);
  }

  std::optional<Dependencies> list_headers(const Unit& unit,
                                           const fs::path& scratch) const override {
    return compiler_for(unit.source.kind).list_headers(unit, scratch);
  }

 private:
  const Compiler& compiler_for(SourceKind kind) const {
    if (!is_built_by_nvcc(kind)) return *nvrtc_;
    // Most sweeps never need it, and setting it up takes two processes.
    std::call_once(made_nvcc_, [&] { nvcc_ = make_nvcc_compiler(architecture_); });
    return *nvcc_;
  }

  std::string architecture_;
  std::unique_ptr<Compiler> nvrtc_;
  mutable std::once_flag made_nvcc_;
  mutable std::unique_ptr<Compiler> nvcc_;
};

}  // namespace

std::unique_ptr<Compiler> make_cuda_compiler(const std::string& architecture) {
  return std::make_unique<CudaCompiler>(architecture);
}

}  // namespace ksweep
