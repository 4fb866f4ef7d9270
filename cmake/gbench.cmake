# Builds the module that calls Google Benchmark, and puts it inside ksweep_core. See src/gbench/.

find_package(benchmark REQUIRED)
add_library(ksweep_gbench MODULE src/gbench/module.cpp)
target_include_directories(ksweep_gbench PRIVATE src)
target_link_libraries(ksweep_gbench PRIVATE benchmark::benchmark)

# From 1.8 on, the flag's value carries its unit.
set(gbench_min_time 0.01)
if(benchmark_VERSION VERSION_GREATER_EQUAL 1.8)
  set(gbench_min_time 0.01s)
endif()
target_compile_definitions(ksweep_gbench PRIVATE KSWEEP_GBENCH_MIN_TIME="${gbench_min_time}")

set(gbench_module ${PROJECT_BINARY_DIR}/${CMAKE_SHARED_MODULE_PREFIX}ksweep_gbench${CMAKE_SHARED_MODULE_SUFFIX})
add_dependencies(ksweep_core ksweep_gbench)
set_source_files_properties(src/gbench/bridge.cpp PROPERTIES
  COMPILE_DEFINITIONS KSWEEP_GBENCH_MODULE="${gbench_module}"
  OBJECT_DEPENDS ${gbench_module}
  SKIP_UNITY_BUILD_INCLUSION ON)
