cmake_minimum_required(VERSION 3.22)
project(cuflame VERSION 0.1.0 LANGUAGES C)

option(CUFLAME_TESTS "Build the stand-in for CUDA and the unit tests" OFF)
option(CUFLAME_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(CUFLAME_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_definitions(_GNU_SOURCE CUFLAME_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wmissing-prototypes -fasynchronous-unwind-tables)
if(CUFLAME_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
    add_link_options(-fsanitize=address,undefined)
elseif(CUFLAME_SANITIZE_THREADS)
    add_compile_options(-fsanitize=thread)
    add_link_options(-fsanitize=thread)
endif()

# These have files of their own for stacks and for the clock.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
    set(CUFLAME_PROCESSOR ${CMAKE_SYSTEM_PROCESSOR})
else()
    set(CUFLAME_PROCESSOR generic)
endif()
set(CUFLAME_UNWINDER ${CUFLAME_PROCESSOR} CACHE STRING "Which collector/stacks/native/unwind_*.c to build")
set(unused_variants unwind_x86_64 unwind_aarch64 unwind_generic ticks/x86_64 ticks/aarch64 ticks/generic
    entry_x86_64 entry_aarch64 entry_generic)
list(REMOVE_ITEM unused_variants unwind_${CUFLAME_UNWINDER} ticks/${CUFLAME_PROCESSOR} entry_${CUFLAME_PROCESSOR})
list(JOIN unused_variants | unused_variants)
string(COMPARE EQUAL ${CUFLAME_UNWINDER} x86_64 uses_libunwind)

include(GNUInstallDirs)
find_package(Threads REQUIRED)
include(cmake/system_packages.cmake)
include(cmake/cupti_headers.cmake)

include(CheckIPOSupported)
if(NOT CUFLAME_SANITIZE AND NOT CUFLAME_SANITIZE_THREADS)
    check_ipo_supported(RESULT optimises_across_files LANGUAGES C)
endif()
include(cmake/folders.cmake)
include(exporters/page/assets.cmake)
include(collector/adapters/mpi/preload/calls.cmake)
write_entries(${PROJECT_BINARY_DIR}/mpi/entries.inc)
target_include_directories(collector_adapters_mpi_preload PRIVATE ${PROJECT_BINARY_DIR}/mpi)
target_compile_definitions(collector_host_discovery PRIVATE INSTALL_LIBDIR="{lib,${CMAKE_INSTALL_LIBDIR}}")
target_compile_definitions(cli PRIVATE USES_LIBUNWIND=${uses_libunwind})
target_link_libraries(server_storage PUBLIC sqlite)

add_executable(cuflame_program)
target_link_libraries(cuflame_program PRIVATE cli)
target_link_options(cuflame_program PRIVATE "LINKER:--undefined=arc4random_buf") # see old_glibc.c
set_target_properties(cuflame_program PROPERTIES OUTPUT_NAME cuflame)

add_library(cuflame SHARED)
target_link_libraries(cuflame PRIVATE collector_control collector_adapters_nvtx python-shim_native)
# nodelete: our thread, exit handler and CUPTI's callbacks outlive any dlclose.
target_link_options(cuflame PRIVATE -static-libgcc
    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/collector/exports.map,-z,defs,-z,nodelete,-z,now")
set_target_properties(cuflame PROPERTIES LINK_DEPENDS ${PROJECT_SOURCE_DIR}/collector/exports.map
    INTERPROCEDURAL_OPTIMIZATION "${optimises_across_files}")

# The collector starts it, and looks for it beside itself.
add_executable(cuflame_dwarf)
target_link_libraries(cuflame_dwarf PRIVATE dwarf)
set_target_properties(cuflame_dwarf PROPERTIES OUTPUT_NAME cuflame-dwarf
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

# `run --mpi` preloads it. It needs no MPI to build, and opens libcuflame.so at the first call.
add_library(cuflame_mpi SHARED)
target_link_libraries(cuflame_mpi PRIVATE collector_adapters_mpi_preload)
target_link_options(cuflame_mpi PRIVATE "LINKER:--exclude-libs,ALL,-z,defs,-z,now")
set_target_properties(cuflame_mpi PROPERTIES OUTPUT_NAME cuflame-mpi)

if(CUFLAME_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()

if(SKBUILD)
    include(cmake/wheel.cmake)
else()
    install(TARGETS cuflame cuflame_mpi cuflame_program)
    install(TARGETS cuflame_dwarf DESTINATION ${CMAKE_INSTALL_LIBDIR})
    install(FILES collector/include/cuflame.h TYPE INCLUDE)
endif()
