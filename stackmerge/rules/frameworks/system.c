// The system's libraries, and those of C and C++.
#include "stackmerge/rules/framework.h"

const struct framework system_framework = {.rules = {
    [NATIVE_LIBRARY_FILES] = PATTERNS("", "/lib/*", "/lib64/*", "/usr/lib/*", "/usr/lib64/*",
        "/usr/local/lib/*", "*/libc.so*", "*/libstdc++*", "*/libgomp*", "*/libpthread*"),
    [NATIVE_PLUMBING_FUNCTIONS] = PATTERNS("_start", "__*", "std::*", "*+0x*",
        "execute_native_thread_routine"),
}};
