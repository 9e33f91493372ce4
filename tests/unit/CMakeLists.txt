add_library(unit_support STATIC support.c)
target_link_libraries(unit_support PUBLIC collector ${CMOCKA_LIBRARY})

foreach(name busy correlation elf_index folded names native_stacks profile profile_json properties text)
    add_executable(test_${name} test_${name}.c)
    target_link_libraries(test_${name} PRIVATE unit_support)
    set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    add_test(NAME ${name} COMMAND test_${name})
endforeach()
