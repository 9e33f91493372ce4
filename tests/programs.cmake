# What the pytest suites run, on the stand-in and on a GPU alike. `bare_cupti` is the CUPTI to link to.
# Nothing has a run path to the stand-in: LD_LIBRARY_PATH alone chooses it.
set(here ${CMAKE_CURRENT_LIST_DIR})
add_subdirectory(${here}/fake_cuda fake_cuda_objects)

add_library(bare_client MODULE ${here}/bare_client/bare_client.c)
target_link_libraries(bare_client PRIVATE cupti_headers ${bare_cupti})
target_compile_options(bare_client PRIVATE -Wno-unused-parameter)

add_executable(driver_api ${here}/scenarios/programs/driver_api.c)
target_link_libraries(driver_api PRIVATE fake_driver Threads::Threads)
set_target_properties(driver_api PROPERTIES SKIP_BUILD_RPATH ON)

add_library(launching_blas SHARED ${here}/scenarios/programs/blas.c)
target_link_libraries(launching_blas PRIVATE fake_driver ${CMAKE_DL_LIBS})
set_target_properties(launching_blas PROPERTIES SKIP_BUILD_RPATH ON C_VISIBILITY_PRESET default)

add_library(cudf SHARED ${here}/scenarios/programs/cudf.c)
target_link_libraries(cudf PRIVATE fake_driver Threads::Threads)
add_library(cusolver SHARED ${here}/scenarios/programs/cusolver.c)
target_link_libraries(cusolver PRIVATE fake_driver)
set_target_properties(cudf cusolver PROPERTIES SKIP_BUILD_RPATH ON C_VISIBILITY_PRESET default
    COMPILE_OPTIONS -fno-optimize-sibling-calls)

add_library(c10 SHARED ${here}/scenarios/programs/c10.c)
add_library(c10_cuda SHARED ${here}/scenarios/programs/c10_cuda.c)
add_library(pooled_tensors SHARED ${here}/scenarios/programs/pooled_tensors.c)
target_link_libraries(c10_cuda PRIVATE c10 fake_driver Threads::Threads)
target_link_libraries(pooled_tensors PRIVATE fake_driver ${CMAKE_DL_LIBS})
set_target_properties(c10 c10_cuda pooled_tensors PROPERTIES C_VISIBILITY_PRESET default
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs
    COMPILE_OPTIONS "-Wno-unused-parameter;-Wno-missing-prototypes")

add_library(ranges SHARED ${here}/scenarios/programs/ranges.c)
target_link_libraries(ranges PRIVATE cupti_headers ${CMAKE_DL_LIBS})
set_target_properties(ranges PROPERTIES C_VISIBILITY_PRESET default)

add_library(profilers MODULE ${here}/scenarios/programs/profilers.c)
target_link_libraries(profilers PRIVATE cupti_headers ${bare_cupti})
add_library(clock_step MODULE ${here}/scenarios/programs/clock_step.c)
target_link_libraries(clock_step PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(profilers clock_step PROPERTIES
    C_VISIBILITY_PRESET default COMPILE_OPTIONS "-Wno-unused-parameter;-Wno-missing-prototypes")

set_target_properties(bare_client clock_step cudf cusolver driver_api profilers ranges launching_blas PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)

add_executable(traced_ranges ${here}/scenarios/programs/traced_ranges.c)
target_link_libraries(traced_ranges PRIVATE fake_driver ${CMAKE_DL_LIBS})
set_target_properties(traced_ranges PROPERTIES SKIP_BUILD_RPATH ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)

add_executable(flood ${here}/bench/subjects/flood.c)
target_link_libraries(flood PRIVATE fake_driver ${CMAKE_DL_LIBS})
set_target_properties(flood PROPERTIES SKIP_BUILD_RPATH ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)

add_executable(patterns ${here}/scenarios/programs/patterns.c)
target_link_libraries(patterns PRIVATE fake_driver cupti_headers Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(patterns PROPERTIES SKIP_BUILD_RPATH ON ENABLE_EXPORTS ON
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)

# Two MPIs, a library that calls each, another tool's wrapper, and a program that loads such libraries.
add_library(fake_mpi SHARED ${here}/fake_mpi/library.c)
add_library(fake_serial_mpi SHARED ${here}/fake_mpi/serial.c)
add_library(mpi_tool MODULE ${here}/fake_mpi/tool.c)
add_library(mpi_caller MODULE ${here}/fake_mpi/caller.c)
add_library(serial_mpi_caller MODULE ${here}/fake_mpi/caller.c)
add_executable(mpi_host ${here}/fake_mpi/host.c)
target_link_libraries(mpi_caller PRIVATE fake_mpi Threads::Threads)
target_link_libraries(serial_mpi_caller PRIVATE fake_serial_mpi Threads::Threads)
target_link_libraries(mpi_tool PRIVATE fake_mpi)
target_link_libraries(mpi_host PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(fake_mpi fake_serial_mpi mpi_tool mpi_caller serial_mpi_caller mpi_host PROPERTIES
    C_VISIBILITY_PRESET default COMPILE_OPTIONS -fno-optimize-sibling-calls
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)

add_subdirectory(${here}/hostile/programs hostile_objects)
