#pragma once

#include <cuda.h>

#include <string>

#include "support/shared_library.hpp"

namespace ksweep {

/// Throws MachineError where there is no driver for CUDA 12.4 or later.
SharedLibrary load_recent_driver();

/// The CUDA driver, loaded at run time. Throws MachineError where there is none.
struct Driver {
  SharedLibrary library = load_recent_driver();

  KSWEEP_IMPORT(cuInit);
  KSWEEP_IMPORT(cuDriverGetVersion);
  KSWEEP_IMPORT(cuGetErrorName);
  KSWEEP_IMPORT(cuGetErrorString);
  KSWEEP_IMPORT(cuDeviceGet);
  KSWEEP_IMPORT(cuDeviceGetCount);
  KSWEEP_IMPORT(cuDeviceGetName);
  KSWEEP_IMPORT(cuDeviceGetAttribute);
  KSWEEP_IMPORT(cuDeviceGetPCIBusId);
  KSWEEP_IMPORT(cuDeviceTotalMem);
  KSWEEP_IMPORT(cuDevicePrimaryCtxRetain);
  KSWEEP_IMPORT(cuCtxSetCurrent);
  KSWEEP_IMPORT(cuCtxGetCurrent);
  KSWEEP_IMPORT(cuCtxSynchronize);
  KSWEEP_IMPORT(cuCtxResetPersistingL2Cache);
  KSWEEP_IMPORT(cuStreamCreate);
  KSWEEP_IMPORT(cuStreamSynchronize);
  KSWEEP_IMPORT(cuStreamWaitEvent);
  KSWEEP_IMPORT(cuStreamBeginCapture);
  KSWEEP_IMPORT(cuStreamEndCapture);
  KSWEEP_IMPORT(cuGraphDestroy);
  KSWEEP_IMPORT(cuGraphGetNodes);
  KSWEEP_IMPORT(cuGraphInstantiateWithFlags);
  KSWEEP_IMPORT(cuGraphLaunch);
  KSWEEP_IMPORT(cuGraphExecDestroy);
  KSWEEP_IMPORT(cuMemGetInfo);
  KSWEEP_IMPORT(cuMemAlloc);
  KSWEEP_IMPORT(cuMemFree);
  KSWEEP_IMPORT(cuMemHostAlloc);
  KSWEEP_IMPORT(cuMemcpyHtoDAsync);
  KSWEEP_IMPORT(cuMemcpyDtoHAsync);
  KSWEEP_IMPORT(cuMemsetD8Async);
  KSWEEP_IMPORT(cuModuleLoadData);
  KSWEEP_IMPORT(cuModuleGetFunction);
  KSWEEP_IMPORT(cuFuncLoad);
  KSWEEP_IMPORT(cuFuncGetParamInfo);
  KSWEEP_IMPORT(cuFuncGetAttribute);
  KSWEEP_IMPORT(cuFuncSetAttribute);
  KSWEEP_IMPORT(cuOccupancyMaxActiveBlocksPerMultiprocessor);
  KSWEEP_IMPORT(cuLaunchKernelEx);
  KSWEEP_IMPORT(cuTensorMapEncodeTiled);
  KSWEEP_IMPORT(cuEventCreate);
  KSWEEP_IMPORT(cuEventRecord);
  // CUDA 13's header names a second version of this call, which drivers before 12.8 lack.
  decltype(&::cuEventElapsedTime) elapsed_time =
      library.function<decltype(::cuEventElapsedTime)>("cuEventElapsedTime");

  std::string describe(CUresult result) const;

  /// For ksweep's own calls. Throws DeviceFault when a kernel has broken the context, else IoError.
  void check(CUresult result, std::string_view doing) const;

  /// For calls on a variant's behalf. Throws DeviceFault, else LaunchFailure.
  void check_variant(CUresult result, std::string_view doing) const;
};

}  // namespace ksweep
