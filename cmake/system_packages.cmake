# The targets jansson, libiberty, zlib, libevent, sqlite, libunwind_headers and libcurl_headers, or one message
# that names every missing package.

find_path(JANSSON_INCLUDE_DIR jansson.h)
find_library(JANSSON_ARCHIVE libjansson.a)
find_path(LIBIBERTY_INCLUDE_DIR libiberty/demangle.h)
find_library(LIBIBERTY_ARCHIVE libiberty.a)
find_path(LIBUNWIND_INCLUDE_DIR libunwind-common.h)
find_library(LIBUNWIND_LIBRARY libunwind.so.8)
find_path(LIBCURL_INCLUDE_DIR curl/curl.h)
find_path(ZLIB_INCLUDE_DIR zlib.h)
find_library(ZLIB_ARCHIVE libz.a)
find_path(LIBEVENT_INCLUDE_DIR event2/http.h)
find_library(LIBEVENT_ARCHIVE libevent.a)
find_path(SQLITE_INCLUDE_DIR sqlite3.h)
find_library(SQLITE_ARCHIVE libsqlite3.a)

set(missing "")
# The package is missing unless each of the variables after its name was found.
macro(require package)
    foreach(variable ${ARGN})
        if(NOT ${variable} AND NOT "${package}" IN_LIST missing)
            list(APPEND missing ${package})
        endif()
    endforeach()
endmacro()
require(libjansson-dev JANSSON_INCLUDE_DIR JANSSON_ARCHIVE)
require(libiberty-dev LIBIBERTY_INCLUDE_DIR LIBIBERTY_ARCHIVE)
if(uses_libunwind)
    require(libunwind-dev LIBUNWIND_INCLUDE_DIR LIBUNWIND_LIBRARY)
endif()
require(libcurl4-openssl-dev LIBCURL_INCLUDE_DIR)
require(zlib1g-dev ZLIB_INCLUDE_DIR ZLIB_ARCHIVE)
require(libevent-dev LIBEVENT_INCLUDE_DIR LIBEVENT_ARCHIVE)
require(libsqlite3-dev SQLITE_INCLUDE_DIR SQLITE_ARCHIVE)
if(CUFLAME_TESTS)
    find_library(CMOCKA_LIBRARY cmocka)
    require(libcmocka-dev CMOCKA_LIBRARY)
endif()
if(missing)
    list(JOIN missing " " missing)
    message(FATAL_ERROR "System packages are missing. On Debian or Ubuntu, run:\n  sudo apt-get install ${missing}\n")
endif()

# jansson is linked statically and hidden, or it would bind to a copy in the host. Debian's archive refers to
# stdin in a way that no shared library can, so that reference goes to a variable of ours instead.
set(jansson_copy ${PROJECT_BINARY_DIR}/libjansson-hidden.a)
execute_process(COMMAND ${CMAKE_OBJCOPY} --redefine-sym stdin=jansson_stdin ${JANSSON_ARCHIVE} ${jansson_copy}.new
    COMMAND_ERROR_IS_FATAL ANY)
file(COPY_FILE ${jansson_copy}.new ${jansson_copy} ONLY_IF_DIFFERENT)
add_library(jansson INTERFACE)
target_include_directories(jansson SYSTEM INTERFACE ${JANSSON_INCLUDE_DIR})
target_link_libraries(jansson INTERFACE ${jansson_copy})
target_link_options(jansson INTERFACE "LINKER:--undefined=jansson_stdin")

add_library(libiberty INTERFACE)
target_include_directories(libiberty SYSTEM INTERFACE ${LIBIBERTY_INCLUDE_DIR})
target_link_libraries(libiberty INTERFACE ${LIBIBERTY_ARCHIVE})

add_library(zlib INTERFACE)
target_include_directories(zlib SYSTEM INTERFACE ${ZLIB_INCLUDE_DIR})
target_link_libraries(zlib INTERFACE ${ZLIB_ARCHIVE})

add_library(libevent INTERFACE)
target_include_directories(libevent SYSTEM INTERFACE ${LIBEVENT_INCLUDE_DIR})
target_link_libraries(libevent INTERFACE ${LIBEVENT_ARCHIVE})

add_library(sqlite INTERFACE)
target_include_directories(sqlite SYSTEM INTERFACE ${SQLITE_INCLUDE_DIR})
target_link_libraries(sqlite INTERFACE ${SQLITE_ARCHIVE} m ${CMAKE_DL_LIBS})

# Never linked: it brings some thirty libraries, which only a process that pushes should load.
add_library(libcurl_headers INTERFACE)
target_include_directories(libcurl_headers SYSTEM INTERFACE ${LIBCURL_INCLUDE_DIR})

# Never linked: it exports _Unwind_*, and would take over the host's C++ exceptions.
add_library(libunwind_headers INTERFACE)
if(uses_libunwind)
    target_include_directories(libunwind_headers SYSTEM INTERFACE ${LIBUNWIND_INCLUDE_DIR})
endif()
