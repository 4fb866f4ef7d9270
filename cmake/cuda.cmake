# What the layers need for the CUDA target.

if(NOT KSWEEP_HAS_CUDA)
  return()
endif()

foreach(library ${compile_library} ${device_library})
  target_include_directories(${library} SYSTEM PRIVATE ${KSWEEP_CUDA_INCLUDE} ${KSWEEP_CUPTI_INCLUDE})
endforeach()
cmake_path(GET KSWEEP_CUDA_INCLUDE PARENT_PATH cuda_root)
target_compile_definitions(${compile_library} PRIVATE KSWEEP_CUDA_ROOT="${cuda_root}")

embed_text(support_kernels src/model/elements.hpp src/device/tasks.hpp
  src/device/cuda/support_launch.hpp src/device/cuda/support_kernels.cu)
embed_text(probe_kernels src/device/cuda/probe_kernels.cu)

# The library that `ksweep trace` injects. It brings its own C++ runtime, since the command's may be older.
add_library(ksweep_injected MODULE src/trace/injected/injection.cpp)
target_include_directories(ksweep_injected PRIVATE src)
target_include_directories(ksweep_injected SYSTEM PRIVATE ${KSWEEP_CUDA_INCLUDE} ${KSWEEP_CUPTI_INCLUDE})
target_link_libraries(ksweep_injected PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(ksweep_injected PRIVATE -s -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL LINKER:--gc-sections)
target_compile_options(ksweep_injected PRIVATE ${warnings})
embed_module(ksweep_injected ${trace_library} src/trace/library_image.cpp KSWEEP_INJECTED_LIBRARY)
