# The test programs alone, for a machine that has a CUDA toolkit but not what building cuflame needs.
cmake_minimum_required(VERSION 3.22)
project(cuflame_gpu_tests LANGUAGES C)

set(CMAKE_BUILD_TYPE RelWithDebInfo)
add_compile_definitions(_GNU_SOURCE)
find_package(Threads REQUIRED)
include(../../cmake/cupti_headers.cmake)
list(TRANSFORM places APPEND /.. OUTPUT_VARIABLE toolkit)
find_library(bare_cupti NAMES cupti libcupti.so.13 libcupti.so.12 HINTS ${toolkit} PATH_SUFFIXES lib64 lib REQUIRED)
include(../programs.cmake)
