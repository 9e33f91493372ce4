# A toolchain file: builds with the system's gcc against the glibc 2.28 that scripts/sysroot has put into the
# folder CUFLAME_SYSROOT, for that folder's architecture.
if(CUFLAME_SYSROOT)
    set(ENV{CUFLAME_SYSROOT} ${CUFLAME_SYSROOT}) # CMake's trial builds see none of our variables
endif()
set(CUFLAME_SYSROOT $ENV{CUFLAME_SYSROOT})
file(GLOB CMAKE_SYSROOT ${CUFLAME_SYSROOT}/conda/*-conda-linux-gnu/sysroot)
if(NOT CMAKE_SYSROOT MATCHES "/([a-z0-9_]+)-conda-linux-gnu/sysroot$")
    message(FATAL_ERROR "Set CUFLAME_SYSROOT to a folder that scripts/sysroot has filled.")
endif()
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${CMAKE_MATCH_1})
set(CMAKE_LIBRARY_ARCHITECTURE ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
set(CMAKE_C_COMPILER ${CMAKE_LIBRARY_ARCHITECTURE}-gcc)

# Debian's gcc looks beside itself before it looks in the sysroot, and would find the system's glibc there.
set(CMAKE_C_FLAGS_INIT "-B${CMAKE_SYSROOT}/usr/lib64 -isystem ${CMAKE_SYSROOT}/usr/include")
foreach(kind EXE SHARED MODULE)
    set(CMAKE_${kind}_LINKER_FLAGS_INIT "-L${CMAKE_SYSROOT}/usr/lib64 -Wl,-rpath-link,${CMAKE_SYSROOT}/lib64")
endforeach()
# The unit tests' cmocka needs the system's glibc, and runs with it.
string(APPEND CMAKE_EXE_LINKER_FLAGS_INIT " -Wl,--allow-shlib-undefined")

set(CMAKE_FIND_ROOT_PATH ${CUFLAME_SYSROOT}/conda ${CUFLAME_SYSROOT}/debian)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
# A toolkit may lie in /usr, among the headers of the system's glibc.
set(CUFLAME_USE_TOOLKIT OFF CACHE BOOL "")
