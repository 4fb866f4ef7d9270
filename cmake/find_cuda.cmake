# Finds the CUDA toolkit. Only headers are needed: the libraries are loaded at run time. Where a part
# is missing, a source named absent*.cpp stands in for it, and reports that.

set(KSWEEP_CUDA_ROOT "" CACHE PATH "A CUDA toolkit to prefer")
set(cuda_hints ${KSWEEP_CUDA_ROOT} ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda /opt/cuda)
find_program(KSWEEP_NVCC nvcc)
if(KSWEEP_NVCC)
  cmake_path(GET KSWEEP_NVCC PARENT_PATH nvcc_folder)
  list(APPEND cuda_hints ${nvcc_folder}/..)
endif()
# A build by pip has NVIDIA's wheels there.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /nvidia/cu13 OUTPUT_VARIABLE wheel_roots)
list(APPEND cuda_hints ${wheel_roots})
find_path(KSWEEP_CUDA_INCLUDE nvrtc.h HINTS ${cuda_hints} PATH_SUFFIXES include)
find_path(KSWEEP_CUPTI_INCLUDE cupti_activity.h HINTS ${cuda_hints}
  PATH_SUFFIXES include extras/CUPTI/include)

set(cuda_version 0)
if(EXISTS ${KSWEEP_CUDA_INCLUDE}/cuda.h)
  file(STRINGS ${KSWEEP_CUDA_INCLUDE}/cuda.h cuda_version REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
endif()

if(NOT KSWEEP_CUDA OR NOT KSWEEP_CUPTI_INCLUDE OR cuda_version LESS 12040)
  message(STATUS "ksweep: the CUDA target is off. It needs KSWEEP_CUDA=ON and the CUDA toolkit "
                 "12.4 or later with NVRTC and CUPTI; set CUDA_HOME if that is installed.")
  set(KSWEEP_HAS_CUDA OFF)
  file(GLOB cuda_sources RELATIVE ${PROJECT_SOURCE_DIR}/src CONFIGURE_DEPENDS
    src/compile/cuda/*.cpp src/device/cuda/*.cpp src/device/cupti/*.cpp)
  list(FILTER cuda_sources EXCLUDE REGEX "/absent")
  list(APPEND left_out ${cuda_sources})
  return()
endif()

message(STATUS "ksweep: the CUDA target is on, with ${KSWEEP_CUDA_INCLUDE}")
set(KSWEEP_HAS_CUDA ON)
list(APPEND left_out compile/cuda/absent.cpp device/cuda/absent.cpp)
if(EXISTS ${KSWEEP_CUPTI_INCLUDE}/cupti_range_profiler.h)
  list(APPEND left_out device/cupti/absent_counters.cpp)
else()
  message(STATUS "ksweep: counters are off. They need CUDA 12.6 or later.")
  list(APPEND left_out device/cupti/metric_catalogue.cpp device/cupti/range_profiler.cpp)
endif()
