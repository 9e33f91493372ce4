// Julia, its standard library and its packages. The files of Base have relative paths.
#include "stackmerge/rules/framework.h"

#define JULIA_ITSELF "*/libjulia*", "*/bin/julia", "*/bin/julia-debug"
#define INSTALLED "*/packages/*/?????" // a depot has each version of a package under a slug

const struct framework julia_framework = {.rules = {
    [NATIVE_LIBRARY_FILES] = PATTERNS(JULIA_ITSELF, "*/lib/julia/*", "*/artifacts/*/lib*/*.so*",
        "*/compiled/v1.*"),
    [NATIVE_PLUMBING_FUNCTIONS] = PATTERNS("jfptr_*", "jlplt_*", "jlcapi_*", "tojlinvoke*"),
    [RUNTIME_FILES] = PATTERNS(JULIA_ITSELF),
    [JULIA_LIBRARY_FILES] = PATTERNS("[!/]*.jl", "*/stdlib/v1.*", "*/share/julia/base/*", INSTALLED "/src/*",
        INSTALLED "/lib/*", INSTALLED "/ext/*", "*/.julia/packages/*"),
    [JULIA_PLUMBING_FILES] = PATTERNS("client.jl", "boot.jl", "Base.jl", "Base_compiler.jl", "loading.jl", "essentials.jl",
        "broadcast.jl", "task.jl", "threadingconstructs.jl", "timing.jl", "lock.jl", "logging*", "*/stdlib/v1.*/REPL/*",
        "*/packages/GPUToolbox/*", "*/packages/CUDA*/utils/call.jl", "*/packages/CUDA*/libcu*.jl"),
}, .files = "*/packages/CUDA*/*.jl", .advice = {
    [ADVICE_FUSE] = "Fuse them into one broadcast (@.), or replay them as a CUDA graph (CUDA.@captured).",
    [ADVICE_PIN] = "Pin the host's array with CUDA.pin, and copy with copyto!.",
}};
