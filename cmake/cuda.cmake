# Adds the CUDA target to ksweep_core. Only headers are needed: the libraries are loaded at run time.

set(KSWEEP_CUDA_ROOT "" CACHE PATH "A CUDA toolkit to prefer")
set(cuda_hints ${KSWEEP_CUDA_ROOT} ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda /opt/cuda)
find_program(KSWEEP_NVCC nvcc)
if(KSWEEP_NVCC)
  cmake_path(GET KSWEEP_NVCC PARENT_PATH nvcc_folder)
  list(APPEND cuda_hints ${nvcc_folder}/..)
endif()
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
  target_sources(ksweep_core PRIVATE src/target/cuda/absent.cpp src/target/cuda/absent_counters.cpp)
  return()
endif()

message(STATUS "ksweep: the CUDA target is on, with ${KSWEEP_CUDA_INCLUDE}")
set(KSWEEP_HAS_CUDA ON)
file(GLOB cuda_sources CONFIGURE_DEPENDS src/build/cuda/*.cpp src/target/cuda/*.cpp)
list(FILTER cuda_sources EXCLUDE REGEX "/absent.cpp$")
if(EXISTS ${KSWEEP_CUPTI_INCLUDE}/cupti_range_profiler.h)
  list(FILTER cuda_sources EXCLUDE REGEX "/absent_counters.cpp$")
else()
  message(STATUS "ksweep: counters are off. They need CUDA 12.6 or later.")
  list(FILTER cuda_sources EXCLUDE REGEX "/(metric_catalogue|range_profiler).cpp$")
endif()
target_sources(ksweep_core PRIVATE ${cuda_sources})
target_include_directories(ksweep_core SYSTEM PRIVATE ${KSWEEP_CUDA_INCLUDE} ${KSWEEP_CUPTI_INCLUDE})
cmake_path(GET KSWEEP_CUDA_INCLUDE PARENT_PATH cuda_root)
target_compile_definitions(ksweep_core PRIVATE KSWEEP_CUDA_ROOT="${cuda_root}")

embed_text(support_kernels src/target/elements.hpp src/target/tasks.hpp
  src/target/cuda/support_launch.hpp src/target/cuda/support_kernels.cu)
embed_text(probe_kernels src/target/cuda/probe_kernels.cu)

# The library that `ksweep trace` injects. It brings its own C++ runtime, since the command's may be older.
set(injected_target ksweep_injected)
add_library(ksweep_injected MODULE src/trace/injected/injection.cpp)
target_include_directories(ksweep_injected PRIVATE src)
target_include_directories(ksweep_injected SYSTEM PRIVATE ${KSWEEP_CUDA_INCLUDE} ${KSWEEP_CUPTI_INCLUDE})
set_target_properties(ksweep_injected PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_link_libraries(ksweep_injected PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(ksweep_injected PRIVATE -s -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL LINKER:--gc-sections)
embed_module(ksweep_injected src/trace/library_image.cpp KSWEEP_INJECTED_LIBRARY)
