set(sources descriptors.c exits.c loading.c medley.c stacks.c threads.c)
if(NOT CMAKE_CROSSCOMPILING) # a sysroot has no C++ library
    enable_language(CXX)
    list(APPEND sources unwinding.cpp)
endif()
# The project's warnings are for C.
get_directory_property(options COMPILE_OPTIONS)
list(REMOVE_ITEM options -Wmissing-prototypes)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options};-fno-optimize-sibling-calls")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
set(CMAKE_C_VISIBILITY_PRESET default)
set(CMAKE_SKIP_BUILD_RPATH ON)

add_library(stage OBJECT stage.c)
cmake_path(SET spin NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../../scenarios/programs/spin.ptx)
target_compile_definitions(stage PRIVATE SPIN_PTX="${spin}")
target_link_libraries(stage PUBLIC fake_driver Threads::Threads ${CMAKE_DL_LIBS})

foreach(source ${sources})
    cmake_path(GET source STEM name)
    add_executable(hostile_${name} ${source})
    target_link_libraries(hostile_${name} PRIVATE stage)
endforeach()
set_target_properties(hostile_loading PROPERTIES ENABLE_EXPORTS ON)

add_library(hostile_first MODULE plugin.c)
add_library(hostile_second MODULE plugin.c)
target_compile_definitions(hostile_first PRIVATE NAME=in_first FRAME_BYTES=64)
target_compile_definitions(hostile_second PRIVATE NAME=in_second FRAME_BYTES=512)
target_link_libraries(hostile_first PRIVATE cupti_headers)
target_link_libraries(hostile_second PRIVATE cupti_headers)

add_library(hostile_allocator MODULE allocator.c)
target_link_libraries(hostile_allocator PRIVATE ${CMAKE_DL_LIBS})

add_library(hostile_ids MODULE ids.c)
target_link_libraries(hostile_ids PRIVATE cupti_headers ${bare_cupti} Threads::Threads)
add_library(hostile_device MODULE device.c)
