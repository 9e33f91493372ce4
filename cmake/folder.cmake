# folder(PATH [WITH subfolder...] [USES folder...] [LINKS library...] [EXPORTS header...] [EXCEPT regex] [OBJECT])
#
# Makes a library of the C files in PATH and in those subfolders, named like the path with '_' for '/'.
# It can include only its own headers and those of the folders that it USES, directly or not. Those must have been
# declared before it, so there can be no cycle. With EXPORTS, its other headers are private.
# EXCEPT leaves out the variants for other processors. OBJECT links every file in, also those that nothing calls.
function(folder path)
    cmake_parse_arguments(PARSE_ARGV 1 "" OBJECT EXCEPT "WITH;USES;LINKS;EXPORTS")
    string(REPLACE / _ target ${path})
    list(TRANSFORM _WITH PREPEND ${path}/)
    list(PREPEND _WITH ${path})
    list(TRANSFORM _WITH APPEND /*.[ch])
    file(GLOB files RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS ${_WITH})
    if(_EXCEPT)
        list(FILTER files EXCLUDE REGEX ${_EXCEPT})
    endif()
    if(_OBJECT)
        add_library(${target} OBJECT ${files})
    else()
        add_library(${target} STATIC ${files})
    endif()
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C) # some have only headers

    # The root of the source is on no include path. Each header gets a stub that points to it.
    set(stubs ${PROJECT_BINARY_DIR}/includes/${target})
    list(FILTER files INCLUDE REGEX "\\.h$")
    foreach(header ${files})
        cmake_path(GET header FILENAME name)
        set(access public)
        if(_EXPORTS AND NOT name IN_LIST _EXPORTS)
            set(access private)
        endif()
        file(CONFIGURE OUTPUT ${stubs}/${access}/${header} CONTENT "#include \"${PROJECT_SOURCE_DIR}/${header}\"\n")
    endforeach()
    target_include_directories(${target} PUBLIC ${stubs}/public PRIVATE ${stubs}/private)

    foreach(used ${_USES})
        string(REPLACE / _ used_target ${used})
        if(NOT TARGET ${used_target})
            message(FATAL_ERROR "${path} uses ${used}, which must be declared before it.")
        endif()
        target_link_libraries(${target} PUBLIC ${used_target})
    endforeach()
    target_link_libraries(${target} PRIVATE ${_LINKS})
endfunction()

# Compiles the FILE in that folder into its library, as the string NAME.
function(embed_text path file name)
    string(REPLACE / _ target ${path})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${path}/${file})
    file(READ ${PROJECT_SOURCE_DIR}/${path}/${file} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${name}.c CONTENT "const char ${name}[] = {${bytes}0};\n")
    target_sources(${target} PRIVATE ${PROJECT_BINARY_DIR}/${name}.c)
endfunction()
