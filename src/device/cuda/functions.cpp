#include "device/cuda/functions.hpp"

#include <fmt/format.h>

#include "support/process.hpp"

namespace ksweep {

namespace {

// The driver would read past a short list, and misread an i32 given for an i64.
void check_argument_sizes(const std::vector<std::size_t>& given,
                          const std::vector<std::size_t>& sizes) {
  if (const auto mismatch = argument_mismatch(given, sizes)) throw LaunchFailure(*mismatch);
}

}  // namespace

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

std::vector<std::size_t> Functions::taken_sizes(CUfunction function, std::size_t given) const {
  // Only a failed call shows where the arguments end, and compute-sanitizer counts that as an
  // error.
  static const bool is_watched = environment_variable("CUDA_INJECTION64_PATH") ||
                                 environment_variable("NV_SANITIZER_INJECTION_PORT_BASE");
  std::vector<std::size_t> sizes;
  std::size_t offset = 0;
  std::size_t size = 0;
  while ((!is_watched || sizes.size() < given) &&
         driver_->cuFuncGetParamInfo(function, sizes.size(), &offset, &size) == CUDA_SUCCESS) {
    sizes.push_back(size);
  }
  return sizes;
}

void Functions::allow_shared_memory(CUfunction function, std::int64_t bytes) const {
  constexpr auto limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  if (bytes <= attribute(function, limit)) return;
  driver_->check_variant(driver_->cuFuncSetAttribute(function, limit, static_cast<int>(bytes)),
                         "raising shared memory");
}

CUfunction Functions::find_for(const Module& module, const LaunchPlan& launch) {
  const std::vector<std::size_t> given = argument_sizes(launch);
  auto known = known_.find({module.digest, launch.symbol});
  if (known == known_.end()) {
    CUfunction found = find(module, launch.symbol);
    known = known_
                .emplace(std::pair{module.digest, launch.symbol},
                         Known{found, attribute(found, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                               taken_sizes(found, given.size())})
                .first;
  }
  const auto& [function, most_threads, sizes] = known->second;
  check_argument_sizes(given, sizes);
  const auto& [grid, block, cluster, shared_memory] = launch.geometry;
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
                       CUstream stream, LaunchAttributes attributes) const {
  const auto narrow = [](std::int64_t value) { return static_cast<unsigned>(value); };
  const auto& [grid, block, cluster, shared_memory] = geometry;
  std::array<CUlaunchAttribute, 3> list{};
  unsigned count = 0;
  const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
    list.at(count).id = id;
    return list.at(count++).value;
  };
  if (cluster != Geometry().cluster) {
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {narrow(cluster[0]), narrow(cluster[1]),
                                                             narrow(cluster[2])};
  }
  if (attributes.pdl)
    add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
        .programmaticStreamSerializationAllowed = 1;
  if (attributes.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  const CUlaunchConfig config = {
      narrow(grid[0]),  narrow(grid[1]),       narrow(grid[2]), narrow(block[0]), narrow(block[1]),
      narrow(block[2]), narrow(shared_memory), stream,          list.data(),      count};
  driver_->check_variant(driver_->cuLaunchKernelEx(&config, function, arguments, nullptr),
                         "the launch");
}

}  // namespace ksweep
