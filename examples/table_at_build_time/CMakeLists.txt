cmake_minimum_required(VERSION 3.25)
project(table_at_build_time LANGUAGES CXX)

set(RESULTS "" CACHE FILEPATH "Results of `ksweep run gdn_decode_host`")
find_package(ksweep REQUIRED)

add_executable(show_pick show_pick.cpp)
target_compile_features(show_pick PRIVATE cxx_std_17)
ksweep_dispatch_header(show_pick OUTPUT decode_table.hpp RESULTS ${RESULTS} OPTIONS --namespace decode)
