#include "device/cuda/functions.hpp"

#include <fmt/format.h>

#include "support/process.hpp"

namespace ksweep {

CUfunction Functions::find(const Module& module, const std::string& symbol) {
  if (!modules_.contains(module.digest)) {
    CUmodule loaded = nullptr;
    driver_->check_variant(driver_->cuModuleLoadData(&loaded, module.image.c_str()), "loading it");
    modules_[module.digest] = loaded;
  }
  CUfunction function = nullptr;
  driver_->check_variant(
      driver_->cuModuleGetFunction(&function, modules_[module.digest], symbol.c_str()),
      "finding the entry");
  // Left to its first launch, loading could stall the queue in the middle of a sample.
  driver_->check_variant(driver_->cuFuncLoad(function), "loading it");
  if (module.may_pin_l2) pinning_.insert(function);
  return function;
}

int Functions::attribute(CUfunction function, CUfunction_attribute which) const {
  int value = 0;
  driver_->check(driver_->cuFuncGetAttribute(&value, which, function), "reading a kernel's limits");
  return value;
}

// The driver would read past a short list, and misread an i32 given for an i64.
void Functions::check_arguments(CUfunction function, const LaunchPlan& launch) const {
  // Only a failed call shows where the arguments end, and compute-sanitizer counts that as an
  // error.
  static const bool is_watched = environment_variable("CUDA_INJECTION64_PATH") ||
                                 environment_variable("NV_SANITIZER_INJECTION_PORT_BASE");
  const std::vector<std::size_t> given = argument_sizes(launch);
  std::vector<std::size_t> sizes;
  std::size_t offset = 0;
  std::size_t size = 0;
  while ((!is_watched || sizes.size() < given.size()) &&
         driver_->cuFuncGetParamInfo(function, sizes.size(), &offset, &size) == CUDA_SUCCESS) {
    sizes.push_back(size);
  }
  if (const auto mismatch = argument_mismatch(given, sizes)) throw LaunchFailure(*mismatch);
}

void Functions::allow_shared_memory(CUfunction function, std::int64_t bytes) const {
  constexpr auto limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  if (bytes <= attribute(function, limit)) return;
  driver_->check_variant(driver_->cuFuncSetAttribute(function, limit, static_cast<int>(bytes)),
                         "raising shared memory");
}

CUfunction Functions::find_for(const Module& module, const LaunchPlan& launch) {
  CUfunction function = find(module, launch.symbol);
  check_arguments(function, launch);
  const auto& [grid, block, cluster, shared_memory] = launch.geometry;
  const int most_threads = attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  if (block[0] * block[1] * block[2] > most_threads) {
    throw LaunchFailure(fmt::format(
        "the block has {} threads, but the kernel's launch bounds or registers allow {}",
        block[0] * block[1] * block[2], most_threads));
  }
  allow_shared_memory(function, shared_memory);
  constexpr std::int64_t portable_cluster = 8;
  if (cluster[0] * cluster[1] * cluster[2] > portable_cluster) {
    driver_->check_variant(driver_->cuFuncSetAttribute(
                               function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
                           "allowing a large cluster");
  }
  return function;
}

void Functions::launch(CUfunction function, const Geometry& geometry, void** arguments,
                       CUstream stream) const {
  const auto narrow = [](std::int64_t value) { return static_cast<unsigned>(value); };
  const auto& [grid, block, cluster, shared_memory] = geometry;
  CUlaunchAttribute cluster_size = {};
  cluster_size.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  cluster_size.value.clusterDim = {narrow(cluster[0]), narrow(cluster[1]), narrow(cluster[2])};
  const CUlaunchConfig config = {narrow(grid[0]),       narrow(grid[1]),
                                 narrow(grid[2]),       narrow(block[0]),
                                 narrow(block[1]),      narrow(block[2]),
                                 narrow(shared_memory), stream,
                                 &cluster_size,         cluster == Geometry().cluster ? 0U : 1U};
  driver_->check_variant(driver_->cuLaunchKernelEx(&config, function, arguments, nullptr),
                         "the launch");
}

}  // namespace ksweep
