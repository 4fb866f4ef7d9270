find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB test_sources CONFIGURE_DEPENDS support/*.cpp unit/*.cpp pipeline/*.cpp)
add_executable(ksweep_tests ${test_sources})
add_dependencies(ksweep_tests ksweep)
target_include_directories(ksweep_tests PRIVATE .)
target_link_libraries(ksweep_tests PRIVATE ksweep_worker_image ksweep_core GTest::gmock)
target_compile_options(ksweep_tests PRIVATE -O0)
if(KSWEEP_UNITY)
  build_together(ksweep_tests unit support unit)
  build_together(ksweep_tests pipeline pipeline)
else()
  target_precompile_headers(ksweep_tests PRIVATE ${usual_headers} <gmock/gmock.h> <nlohmann/json.hpp>)
endif()
set_target_properties(ksweep_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

set(timeout 300)
if(KSWEEP_SANITIZE)
  set(timeout 1500)  # Fitting a table takes over ten times as long.
endif()

# A test whose name ends in /cuda needs a GPU, and skips without one.
set(gpu_tests "*/cuda")
gtest_discover_tests(ksweep_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} NO_PRETTY_VALUES
  TEST_FILTER "-${gpu_tests}" PROPERTIES TIMEOUT ${timeout})
gtest_discover_tests(ksweep_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} NO_PRETTY_VALUES
  TEST_FILTER "${gpu_tests}" PROPERTIES TIMEOUT ${timeout} LABELS gpu RESOURCE_LOCK gpu)

add_executable(ksweep_micro ${PROJECT_SOURCE_DIR}/bench/micro.cpp)
target_include_directories(ksweep_micro PRIVATE . ${PROJECT_SOURCE_DIR}/results/h100)
target_link_libraries(ksweep_micro PRIVATE ksweep_worker_image ksweep_core benchmark::benchmark)
set_target_properties(ksweep_micro PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(KSWEEP_FUZZER)
  add_executable(ksweep_fuzz fuzz/fuzz_readers.cpp)
  target_link_libraries(ksweep_fuzz PRIVATE ksweep_worker_image ksweep_core)
  target_link_options(ksweep_fuzz PRIVATE -fsanitize=fuzzer)
  set_target_properties(ksweep_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
