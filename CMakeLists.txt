cmake_minimum_required(VERSION 3.25)
project(ksweep VERSION 0.1.0 LANGUAGES CXX)

option(KSWEEP_CUDA "Build the CUDA target where the toolkit is found" ON)
option(KSWEEP_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(KSWEEP_WERROR "Treat warnings in src/ as errors" OFF)
option(KSWEEP_SANITIZE "Build with Clang's AddressSanitizer and UBSan, and build the fuzzer" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "" FORCE)
endif()

# All are headers or static libraries, so the binary can be copied to a machine that lacks them.
find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(nlohmann_json REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
set(ZLIB_USE_STATIC_LIBS ON)
find_package(ZLIB REQUIRED)
find_package(Threads REQUIRED)
include(cmake/fmt.cmake)

# Few, large units read the libraries' headers far less often, and so does clang-tidy. A unit holds
# the sources of the folders listed for it.
function(build_together target unit)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(JOIN ARGN "|" folders)
  list(FILTER sources INCLUDE REGEX "(^|/)(${folders})/[^/]*$")
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${unit})
endfunction()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/src/((build|target)/cuda/|cli/main.cpp|gbench/module.cpp|trace/injected/)")
add_library(ksweep_core STATIC ${core_sources})
target_include_directories(ksweep_core PUBLIC src PRIVATE ${RAPIDJSON_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_compile_definitions(ksweep_core PUBLIC KSWEEP_VERSION="${PROJECT_VERSION}")
target_link_libraries(ksweep_core
  PUBLIC ksweep_fmt nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS}
  PRIVATE CLI11::CLI11 Eigen3::Eigen ZLIB::ZLIB)
include(cmake/embed.cmake)
include(cmake/cuda.cmake)
include(cmake/gbench.cmake)
build_together(ksweep_core measuring build cuda command host target tune worker)
build_together(ksweep_core numbers dispatch expr results search space stats support)
build_together(ksweep_core front check cli cluster init trace)
build_together(ksweep_core files compare config formats replay report)
# These do little per variant or per sample, and compile a third faster this way.
foreach(unit front files)
  set_source_files_properties(${PROJECT_BINARY_DIR}/CMakeFiles/ksweep_core.dir/Unity/unity_${unit}_cxx.cxx
    PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
endforeach()

add_executable(ksweep src/cli/main.cpp)
target_link_libraries(ksweep PRIVATE ksweep_core)

foreach(target ksweep_core ksweep_gbench ksweep ${injected_target})
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${KSWEEP_WERROR}>:-Werror>)
endforeach()

if(KSWEEP_SANITIZE)
  target_compile_options(ksweep_core PUBLIC -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all
    PRIVATE -fsanitize=fuzzer-no-link -fsanitize-ignorelist=${PROJECT_SOURCE_DIR}/tests/fuzz/ignored.txt)
  target_link_options(ksweep_core PUBLIC -fsanitize=address,undefined)
endif()

include(cmake/install.cmake)

if(KSWEEP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
