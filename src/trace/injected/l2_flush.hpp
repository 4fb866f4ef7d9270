#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <map>

namespace ksweep {

inline constexpr const char* flush_kernel_name = "ksweep_7c1f9a52_flush_l2";

/// Reads twice the size of L2, which leaves it full of clean lines. It is PTX, which the driver
/// compiles for any GPU.
class L2Flush {
 public:
  /// Queues the read on a stream of the current context. False when that fails.
  bool queue(CUcontext context, unsigned context_number, CUstream stream) {
    const auto [place, is_new] = readers_.try_emplace(context_number);
    Reader& reader = place->second;
    if (is_new && context != nullptr && !load(reader)) reader.kernel = nullptr;
    void* argument = &reader.zeros;
    return reader.kernel != nullptr &&
           call<decltype(cuLaunchKernel)>("cuLaunchKernel", reader.kernel, reader.blocks, 1, 1,
                                          threads, 1, 1, 0, stream, &argument, nullptr);
  }

 private:
  static constexpr int threads = 256;
  static constexpr int bytes_per_block = 16 * threads;

  // The store never happens, since the memory is zero; it keeps the load.
  static constexpr const char* source = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry ksweep_7c1f9a52_flush_l2(.param .u64 zeros) {
  .reg .u32 block, thread, a, b, c, d;
  .reg .u64 address;
  .reg .pred is_set;
  ld.param.u64 address, [zeros];
  mov.u32 block, %ctaid.x;
  mov.u32 thread, %tid.x;
  mad.lo.u32 thread, block, 256, thread;
  mad.wide.u32 address, thread, 16, address;
  ld.global.cg.v4.u32 {a, b, c, d}, [address];
  or.b32 a, a, b;
  or.b32 c, c, d;
  or.b32 a, a, c;
  setp.ne.u32 is_set, a, 0;
  @is_set st.global.u32 [address], 0;
  ret;
})";

  struct Reader {
    CUfunction kernel = nullptr;
    CUdeviceptr zeros = 0;
    unsigned blocks = 0;
  };

  template <typename Function, typename... Arguments>
  static bool call(const char* name, Arguments... arguments) {
    static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
    auto* function = reinterpret_cast<Function*>(dlsym(driver, name));
    return function != nullptr && function(arguments...) == CUDA_SUCCESS;
  }

  static bool load(Reader& reader) {
    CUdevice device = 0;
    int l2_bytes = 0;
    CUmodule module = nullptr;
    if (!call<CUresult(CUdevice*)>("cuCtxGetDevice", &device) ||
        !call<decltype(cuDeviceGetAttribute)>("cuDeviceGetAttribute", &l2_bytes,
                                              CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, device))
      return false;
    reader.blocks = 2 * (l2_bytes / bytes_per_block);
    const std::size_t bytes = std::size_t{reader.blocks} * bytes_per_block;
    return call<decltype(cuModuleLoadData)>("cuModuleLoadData", &module, source) &&
           call<decltype(cuModuleGetFunction)>("cuModuleGetFunction", &reader.kernel, module,
                                               flush_kernel_name) &&
           call<decltype(cuMemAlloc)>("cuMemAlloc_v2", &reader.zeros, bytes) &&
           call<decltype(cuMemsetD8)>("cuMemsetD8_v2", reader.zeros, 0, bytes) &&
           call<decltype(cuStreamSynchronize)>("cuStreamSynchronize", nullptr);
  }

  std::map<unsigned, Reader> readers_;  // By context.
};

}  // namespace ksweep
