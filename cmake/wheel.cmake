# What goes into the wheel. The program is installed as it is, not behind a Python script: an interpreter in
# between would change the signal dispositions and the environment that the profiled command inherits.
install(TARGETS cuflame_program RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
install(TARGETS cuflame cuflame_mpi cuflame_dwarf DESTINATION cuflame/lib)
install(FILES collector/include/cuflame.h DESTINATION cuflame/include)

# libunwind and the liblzma that Debian's needs travel under names of their own, so that no library of the host's
# is ever answered with them.
find_program(PATCHELF patchelf REQUIRED)
set(packages libjansson-dev libiberty-dev zlib1g-dev libpcre2-dev libevent-dev libsqlite3-dev libdw-dev libzstd-dev)
function(carry library name)
    set(copy ${PROJECT_BINARY_DIR}/carried/${name})
    file(REAL_PATH ${library} original)
    configure_file(${original} ${copy} COPYONLY)
    foreach(change "--set-soname;${name}" "--replace-needed;liblzma.so.5;libcuflame-lzma.so" "--set-rpath;$ORIGIN")
        execute_process(COMMAND ${PATCHELF} ${change} ${copy} COMMAND_ERROR_IS_FATAL ANY)
    endforeach()
    install(PROGRAMS ${copy} DESTINATION cuflame/lib)
endfunction()
if(uses_libunwind)
    carry(${LIBUNWIND_LIBRARY} libcuflame-unwind.so)
    list(APPEND packages libunwind8)
    execute_process(COMMAND ${PATCHELF} --print-needed ${LIBUNWIND_LIBRARY} OUTPUT_VARIABLE needed
        COMMAND_ERROR_IS_FATAL ANY)
    if(needed MATCHES liblzma)
        find_library(LZMA_LIBRARY liblzma.so.5 REQUIRED)
        carry(${LZMA_LIBRARY} libcuflame-lzma.so)
        list(APPEND packages liblzma5)
    endif()
endif()

# The notices of what is carried or linked in, as the system's packages state them.
foreach(package ${packages})
    if(EXISTS /usr/share/doc/${package}/copyright)
        file(REAL_PATH /usr/share/doc/${package}/copyright notice)
        install(FILES ${notice} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/third-party RENAME ${package})
    endif()
endforeach()
