# Builds the module that calls Google Benchmark, and puts it inside the binary. See src/gbench/.

add_library(ksweep_gbench_module MODULE src/gbench/module.cpp)
target_include_directories(ksweep_gbench_module PRIVATE src)
set_target_properties(ksweep_gbench_module PROPERTIES CXX_VISIBILITY_PRESET default)
target_link_libraries(ksweep_gbench_module PRIVATE benchmark::benchmark)
target_compile_options(ksweep_gbench_module PRIVATE ${warnings})

# From 1.8 on, the flag's value carries its unit.
set(gbench_min_time 0.01)
if(benchmark_VERSION VERSION_GREATER_EQUAL 1.8)
  set(gbench_min_time 0.01s)
endif()
target_compile_definitions(ksweep_gbench_module PRIVATE KSWEEP_GBENCH_MIN_TIME="${gbench_min_time}")

embed_module(ksweep_gbench_module ${gbench_library} src/gbench/bridge.cpp KSWEEP_GBENCH_MODULE)
