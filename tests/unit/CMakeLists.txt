add_library(unit_support STATIC support.c)
target_link_libraries(unit_support PUBLIC collector jansson ${CMOCKA_LIBRARY})

set(names budget call_clock choice correlation coverage diff elf_index events folded history json_tree names
    profile profile_json properties push sweep text trace)
if(CUFLAME_UNWINDER STREQUAL "x86_64")
    list(APPEND names native_stacks)
endif()
foreach(name ${names})
    add_executable(test_${name} test_${name}.c)
    target_link_libraries(test_${name} PRIVATE unit_support)
    set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    add_test(NAME ${name} COMMAND test_${name})
endforeach()
