find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB test_sources CONFIGURE_DEPENDS support/*.cpp unit/*.cpp pipeline/*.cpp)
add_executable(ksweep_tests ${test_sources})
add_dependencies(ksweep_tests ksweep)
target_include_directories(ksweep_tests PRIVATE .)
target_link_libraries(ksweep_tests PRIVATE ksweep_core GTest::gmock)
target_compile_options(ksweep_tests PRIVATE -O0)
target_precompile_headers(ksweep_tests PRIVATE
  <filesystem> <future> <random> <fmt/format.h> <gmock/gmock.h> <nlohmann/json.hpp>)
set_target_properties(ksweep_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# A test with Gpu or "/cuda" in its name needs a GPU, and skips without one.
set(gpu_tests "*Gpu*:*/cuda")
gtest_discover_tests(ksweep_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} NO_PRETTY_VALUES
  TEST_FILTER "-${gpu_tests}" PROPERTIES TIMEOUT 300)
gtest_discover_tests(ksweep_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} NO_PRETTY_VALUES
  TEST_FILTER "${gpu_tests}" PROPERTIES TIMEOUT 300 LABELS gpu RESOURCE_LOCK gpu)
