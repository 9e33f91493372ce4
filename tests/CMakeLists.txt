add_subdirectory(unit)
if(NOT CUFLAME_SANITIZE)
    set(bare_cupti fake_cupti)
    include(programs.cmake)

    add_executable(awkward_host e2e/awkward_host.c)
    add_library(awkward_plugin MODULE e2e/awkward_plugin.c)
    target_link_libraries(awkward_host PRIVATE fake_driver Threads::Threads ${CMAKE_DL_LIBS})
    set_target_properties(awkward_host awkward_plugin PROPERTIES ENABLE_EXPORTS ON C_VISIBILITY_PRESET default
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
endif()
