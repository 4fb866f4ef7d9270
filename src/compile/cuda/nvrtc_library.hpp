#pragma once

#include <nvrtc.h>

#include "compile/cuda/toolkit.hpp"

namespace ksweep {

struct Nvrtc {
  SharedLibrary library = load_toolkit_library(
      "nvrtc", "NVRTC is missing; install the CUDA toolkit, or set CUDA_HOME to its folder");

  KSWEEP_IMPORT(nvrtcVersion);
  KSWEEP_IMPORT(nvrtcGetNumSupportedArchs);
  KSWEEP_IMPORT(nvrtcGetSupportedArchs);
  KSWEEP_IMPORT(nvrtcGetErrorString);
  KSWEEP_IMPORT(nvrtcCreateProgram);
  KSWEEP_IMPORT(nvrtcAddNameExpression);
  KSWEEP_IMPORT(nvrtcCompileProgram);
  KSWEEP_IMPORT(nvrtcGetLoweredName);
  KSWEEP_IMPORT(nvrtcGetProgramLogSize);
  KSWEEP_IMPORT(nvrtcGetProgramLog);
  KSWEEP_IMPORT(nvrtcGetCUBINSize);
  KSWEEP_IMPORT(nvrtcGetCUBIN);
  KSWEEP_IMPORT(nvrtcGetPTXSize);
  KSWEEP_IMPORT(nvrtcGetPTX);
};

}  // namespace ksweep
