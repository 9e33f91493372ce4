// The system's libraries, and those of C and C++.
#include "stackmerge/rules/framework.h"

const struct framework system_framework = {.rules = {
    [NATIVE_LIBRARY_FILES] = PATTERNS("", "/lib/*", "/lib64/*", "/usr/lib/*", "/usr/lib64/*",
        "/usr/local/lib/*", "*/libc.so*", "*/libstdc++*", "*/libgomp*", "*/libpthread*"),
    [NATIVE_LIBRARY_SOURCES] = PATTERNS("/usr/include/*", "/usr/local/include/*", "/usr/lib/*", "*/include/c++/*",
        "*/lib/gcc/*", "*/lib/clang/*", "*/sysroot/usr/include/*", "*/_deps/*"),
    [RUNTIME_FILES] = PATTERNS("*/libc.so*", "*/libc-2.*", "*/ld-linux*", "*/libstdc++*", "*/libgomp*", "*/libpthread*"),
    [NATIVE_PLUMBING_FUNCTIONS] = PATTERNS("_start", "__*", "std::*", "*+0x*",
        "execute_native_thread_routine"),
}};
