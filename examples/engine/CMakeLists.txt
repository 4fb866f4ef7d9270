cmake_minimum_required(VERSION 3.25)
set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "The table is an H100's")
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
project(engine LANGUAGES CXX CUDA)

set(ksweep_root ${PROJECT_SOURCE_DIR}/../..)
set(TABLE_FOLDER ${ksweep_root}/results/h100 CACHE PATH "Holds gdn_decode_table.hpp")

add_executable(engine engine.cu)
target_compile_features(engine PRIVATE cuda_std_17)
target_include_directories(engine PRIVATE ${TABLE_FOLDER} ${ksweep_root}/kernels/gdn_decode)
