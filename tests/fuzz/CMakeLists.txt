# A project of its own, since it needs clang and instruments all that it links. `run` builds it.
cmake_minimum_required(VERSION 3.22)
project(cuflame_fuzz LANGUAGES C)

cmake_path(SET top NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
set(CMAKE_BUILD_TYPE Fuzz)
set(CMAKE_C_FLAGS_FUZZ "-O1 -gline-tables-only")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The ELF reader's seed, before the flags that would make it large.
add_library(small_library MODULE ${top}/collector/stacks/python/line_table.c)
target_include_directories(small_library PRIVATE ${top})
target_compile_options(small_library PRIVATE -g0)
target_link_options(small_library PRIVATE -nostdlib "LINKER:--build-id,-z,noseparate-code,-z,norelro")

set(CUFLAME_SANITIZE ON CACHE BOOL "" FORCE)
add_compile_options(-fsanitize=fuzzer-no-link)
add_subdirectory(${top} cuflame EXCLUDE_FROM_ALL)
foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS LINK_OPTIONS)
    get_directory_property(value DIRECTORY ${top} ${property})
    set_directory_properties(PROPERTIES ${property} "${value}")
endforeach()

add_library(fuzz_support STATIC support.c outputs.c)
target_link_libraries(fuzz_support PUBLIC exporters_push exporters_receive exporters_trace_listing)

# What follows the name is compiled in, so that the rest of the collector and the server need not be built.
function(add_fuzzer name)
    add_executable(fuzz_${name} fuzz_${name}.c ${ARGN})
    target_include_directories(fuzz_${name} PRIVATE ${top})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

add_fuzzer(delta numbers.c)
add_fuzzer(elf ${top}/collector/stacks/symbols/elf_index.c ${top}/collector/stacks/symbols/modules.c)
add_fuzzer(folded)
add_fuzzer(line_table ${top}/collector/stacks/python/line_table.c)
add_fuzzer(options)
add_fuzzer(profile numbers.c)
add_fuzzer(query ${top}/server/workers/query_time.c ${top}/server/workers/query.c)
target_link_libraries(fuzz_query PRIVATE libevent)
add_fuzzer(trace)
