# libcuflame-mpi.so, which `run --mpi` preloads. It needs no MPI to build, and opens libcuflame.so at the first call.
include(calls.cmake)
write_entries(${CMAKE_CURRENT_BINARY_DIR}/entries.inc)

add_library(cuflame_mpi SHARED entries.c forward.c probes.c routes.c ../loaded/objects.c ../warn.c)
target_include_directories(cuflame_mpi PRIVATE .. ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(cuflame_mpi PRIVATE discovery)
target_link_options(cuflame_mpi PRIVATE "LINKER:--exclude-libs,ALL,-z,defs,-z,now")
set_target_properties(cuflame_mpi PROPERTIES OUTPUT_NAME cuflame-mpi)
if(NOT SKBUILD)
    install(TARGETS cuflame_mpi)
endif()
