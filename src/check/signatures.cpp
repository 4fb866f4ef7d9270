#include "check/signatures.hpp"

#include "device/bound_launch.hpp"
#include "support/suggest.hpp"
#include "targets/native/plan_arguments.hpp"

namespace ksweep {
namespace {

// As the driver chooses: machine code before PTX, and the newest of either.
const DeviceCode* code_for(const std::vector<DeviceCode>& all, int architecture) {
  const auto rank = [](const DeviceCode& code) {
    return std::pair(!code.is_ptx, code.architecture);
  };
  const DeviceCode* best = nullptr;
  for (const DeviceCode& code : all) {
    if (code.runs_on(architecture) && (best == nullptr || rank(code) > rank(*best))) best = &code;
  }
  return best;
}

Outcome check_launch(const KernelSignature& kernel, const Launch& launch,
                     const Geometry& geometry) {
  if (const auto mismatch =
          argument_mismatch(argument_sizes(argument_layout(launch)), kernel.argument_sizes))
    return {Status::launch_error, *mismatch};
  const std::int64_t threads = geometry.block[0] * geometry.block[1] * geometry.block[2];
  if (threads <= kernel.most_threads.value_or(threads)) return {};
  return {Status::launch_error,
          fmt::format("the block has {} threads, but the kernel's launch bounds allow {}", threads,
                      kernel.most_threads.value_or(0))};
}

}  // namespace

Outcome SignatureCheck::check(const Program& program, const Launch& launch,
                              const Geometry& geometry, const Build& build, Strings& warnings) {
  const auto [module, is_new] = modules_.try_emplace(build.module->digest);
  if (is_new) module->second = read_device_code(build.module->image);
  const std::string file = program.source.filename();
  if (module->second.empty()) return {Status::compile_error, file + " is no cubin, fatbin or PTX"};
  const DeviceCode* code = code_for(module->second, architecture_);
  if (code == nullptr) {
    Strings names;
    for (const DeviceCode& other : module->second) names.push_back(other.architecture_name());
    return {Status::excluded, fmt::format("past a device limit: {} is built for {}, not sm_{}",
                                          file, join(names), architecture_)};
  }
  if (!code->kernels) {
    if (is_new)
      warnings.push_back(file +
                         " is compressed, so its symbols and arguments are not checked; build it "
                         "with --no-compress");
    return {};
  }
  if (const auto kernel = code->kernels->find(build.symbol); kernel != code->kernels->end())
    return check_launch(kernel->second, launch, geometry);
  Strings symbols;
  for (const auto& kernel : *code->kernels) symbols.push_back(kernel.first);
  return {Status::launch_error,
          fmt::format("{} has no kernel \"{}\"; {}", file, build.symbol,
                      symbols.empty() ? "it has none at all" : suggest(build.symbol, symbols))};
}

}  // namespace ksweep
