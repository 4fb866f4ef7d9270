# What a build needs. All but Google Benchmark are headers or static libraries, so the binary can be
# copied to a machine that lacks them.

set(ZLIB_USE_STATIC_LIBS ON)
foreach(package CLI11 nlohmann_json fmt benchmark ZLIB)
  find_package(${package} QUIET)
endforeach()
find_package(Eigen3 QUIET NO_MODULE)
find_path(BOOST_MATH_INCLUDE_DIR boost/math/distributions/students_t.hpp)
find_path(XXHASH_INCLUDE_DIR xxhash.h)
find_package(Threads REQUIRED)

set(signs CLI11_FOUND nlohmann_json_FOUND fmt_FOUND benchmark_FOUND ZLIB_FOUND Eigen3_FOUND
  BOOST_MATH_INCLUDE_DIR XXHASH_INCLUDE_DIR)
set(packages libcli11-dev nlohmann-json3-dev libfmt-dev libbenchmark-dev zlib1g-dev libeigen3-dev
  libboost-dev libxxhash-dev)
set(missing "")
foreach(sign package IN ZIP_LISTS signs packages)
  if(NOT ${sign})
    string(APPEND missing " ${package}")
  endif()
endforeach()
if(missing)
  message(FATAL_ERROR "ksweep needs libraries that are missing. On Debian or Ubuntu:\n  sudo apt-get install${missing}")
endif()
