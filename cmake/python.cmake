# What the binary carries for Python programs: a package, and the worker as a library.

file(GLOB runtime_files RELATIVE ${PROJECT_SOURCE_DIR}/python/ksweep CONFIGURE_DEPENDS python/ksweep/_runtime/*.py)
list(TRANSFORM runtime_files PREPEND ${PROJECT_SOURCE_DIR}/python/ksweep/ OUTPUT_VARIABLE runtime_paths)
set(runtime_archive ${PROJECT_BINARY_DIR}/python_runtime.zip)
add_custom_command(OUTPUT ${runtime_archive} DEPENDS ${runtime_paths}
  COMMAND ${CMAKE_COMMAND} -E tar cf ${runtime_archive} --format=zip --mtime=2020-01-01 ${runtime_files}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/python/ksweep)
set_source_files_properties(src/python/interpreter.cpp PROPERTIES
  COMPILE_DEFINITIONS KSWEEP_PYTHON_RUNTIME="${runtime_archive}"
  OBJECT_DEPENDS ${runtime_archive}
  SKIP_UNITY_BUILD_INCLUSION ON)
embed_text(sitecustomize.py python/hook/sitecustomize.py)

# It brings its own C++ library, since the interpreter's may be older. The unwinder is shared, so
# that it catches what a host kernel throws.
add_library(ksweep_worker_module MODULE src/worker/library/entry.cpp)
target_link_libraries(ksweep_worker_module PRIVATE ${worker_library})
target_link_options(ksweep_worker_module PRIVATE -s -static-libstdc++ LINKER:--exclude-libs,ALL LINKER:--gc-sections)
target_compile_options(ksweep_worker_module PRIVATE ${warnings})

# Programs link this beside ksweep_core, which cannot hold what is made from it.
add_library(ksweep_worker_image OBJECT src/worker/library/image.cpp)
target_include_directories(ksweep_worker_image PRIVATE src)
embed_module(ksweep_worker_module ksweep_worker_image src/worker/library/image.cpp KSWEEP_WORKER_LIBRARY)
