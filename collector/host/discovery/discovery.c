#include "collector/host/discovery/discovery.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define CARRIED_LIBUNWIND "libcuflame-unwind.so"

enum { OLDEST_CUPTI = 12, NEWEST_CUPTI = 13 };
// Compute capabilities: CUPTI 13 lacks those below the first, which its driver has, and 12 lacks the second.
enum { OLDEST_FOR_13 = 75, ONLY_FOR_13 = 103 };

static bool try_open(struct library *library, const char *name, int flags) {
    library->handle = dlopen(name, RTLD_NOW | RTLD_LOCAL | flags);
    struct link_map *map = NULL;
    if (library->handle)
        dlinfo(library->handle, RTLD_DI_LINKMAP, (void *)&map);
    (void)snprintf(library->path, sizeof library->path, "%s", map ? map->l_name : name);
    return library->handle != NULL;
}

// Expands the pattern below a folder whose own name is no pattern. The caller frees `found` with globfree.
static void expand(const char *folder, size_t folder_length, const char *pattern, glob_t *found) {
    char full[2 * PATH_MAX];
    size_t length = 0;
    for (size_t i = 0; i < folder_length && length < PATH_MAX; i++) {
        if (strchr("*?[{\\", folder[i]))
            full[length++] = '\\';
        full[length++] = folder[i];
    }
    (void)snprintf(full + length, sizeof full - length, "/%s", pattern);
    *found = (glob_t){0};
    glob(full, GLOB_BRACE, NULL, found);
}

struct cupti_search {
    struct library *cupti;
    int major;
    const char *python_path;
};

// `places` is a pattern for the folders below `folder` that may hold CUPTI. The last in order is the newest.
static bool try_below(const struct cupti_search *search, const char *folder, size_t length,
                      const char *places) {
    if (!length)
        return false;
    char pattern[256];
    (void)snprintf(pattern, sizeof pattern, "%s/libcupti.so.%d", places, search->major);
    glob_t found;
    expand(folder, length, pattern, &found);
    bool opened = false;
    for (size_t i = found.gl_pathc; i > 0 && !opened; i--)
        opened = try_open(search->cupti, found.gl_pathv[i - 1], 0);
    globfree(&found);
    return opened;
}

// `folders` is separated by colons, and may be NULL.
static bool try_list(const struct cupti_search *search, const char *folders, const char *places) {
    for (const char *at = folders; at && *at; at += strspn(at, ":")) {
        size_t length = strcspn(at, ":");
        if (try_below(search, at, length, places))
            return true;
        at += length;
    }
    return false;
}

// The folders from which libraries have been loaded, as far as a mark in their paths.
struct loaded_folders {
    const char *mark, *within; // a path must have the second too
    char list[PATH_MAX];
};

static int add_loaded_folder(struct dl_phdr_info *module, size_t size, void *argument) {
    (void)size;
    struct loaded_folders *folders = argument;
    const char *within = strstr(module->dlpi_name, folders->within);
    const char *mark = within ? strstr(within, folders->mark) : NULL;
    char entry[PATH_MAX];
    size_t used = strlen(folders->list);
    int length = mark ? snprintf(entry, sizeof entry, "%.*s%s:", (int)(mark - module->dlpi_name),
                                 module->dlpi_name, folders->mark)
                      : PATH_MAX;
    if (used + (size_t)length < PATH_MAX && !strstr(folders->list, entry))
        memcpy(folders->list + used, entry, (size_t)length + 1);
    return 0;
}

#define IN_PACKAGES "nvidia/{cu1?,cuda_cupti}/lib"
#define IN_PREFIX "{lib,lib/python3*/{site,dist}-packages/" IN_PACKAGES "}"
#define IN_TOOLKIT "{lib64,lib,targets/*/lib,extras/CUPTI/lib64}"

static bool try_python_environment(const struct cupti_search *search) {
    struct loaded_folders loaded = {"-packages", "-packages/", ""};
    dl_iterate_phdr(add_loaded_folder, &loaded);
    // Unlike /proc/self/exe, this still names the virtual environment.
    const char *program = (const char *)getauxval(AT_EXECFN);
    const char *slash = program ? strrchr(program, '/') : NULL;
    return try_list(search, search->python_path, IN_PACKAGES) || try_list(search, loaded.list, IN_PACKAGES) ||
           try_list(search, getenv("PYTHONPATH"), IN_PACKAGES) ||
           (slash && try_below(search, program, (size_t)(slash - program),
                               "../lib/python3*/{site,dist}-packages/" IN_PACKAGES)) ||
           try_list(search, getenv("VIRTUAL_ENV"), IN_PREFIX);
}

// CUDA.jl's CUPTI is in the artifact that has its other libraries. With another copy, its @profile would be
// refused.
static bool try_julia_artifacts(const struct cupti_search *search) {
    struct loaded_folders loaded = {"/lib", "/artifacts/", ""};
    dl_iterate_phdr(add_loaded_folder, &loaded);
    return try_list(search, loaded.list, ".") ||
           try_list(search, getenv("JULIA_DEPOT_PATH"), "artifacts/*/lib") ||
           try_list(search, getenv("HOME"), ".julia/artifacts/*/lib");
}

static bool try_by_name(const struct cupti_search *search, int flags) {
    char name[32];
    (void)snprintf(name, sizeof name, "libcupti.so.%d", search->major);
    return try_open(search->cupti, name, flags);
}

static bool try_system(const struct cupti_search *search) {
    return try_by_name(search, 0) || try_list(search, getenv("CONDA_PREFIX"), IN_PREFIX) ||
           try_list(search, getenv("CUDA_HOME"), IN_TOOLKIT) ||
           try_list(search, getenv("CUDA_PATH"), IN_TOOLKIT) ||
           try_list(search, "/usr/local:/opt", "cuda*/" IN_TOOLKIT);
}

// One that is loaded already may be newer than the driver.
static bool find_cupti(struct library *cupti, int oldest, int newest, int newest_loaded,
                       const char *python_path) {
    for (struct cupti_search search = {cupti, newest_loaded, NULL}; search.major >= oldest; search.major--)
        if (try_by_name(&search, RTLD_NOLOAD))
            return true;
    bool (*const ways[])(const struct cupti_search *) = {try_julia_artifacts, try_python_environment,
                                                         try_system, try_julia_artifacts};
    for (size_t way = dlsym(RTLD_DEFAULT, "jl_ver_string") ? 0 : 1; way < sizeof ways / sizeof *ways; way++)
        for (struct cupti_search search = {cupti, newest, python_path}; search.major >= oldest;
             search.major--)
            if (ways[way](&search))
                return true;
    return false;
}

struct capabilities discovery_capabilities(const struct library *driver) {
    enum { MAJOR = 75, MINOR = 76 }; // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_*
    int (*get)(int *, int, int) = dlsym(driver->handle, "cuDeviceGetAttribute");
    struct capabilities gpus = {0};
    for (int device = 0, major, minor;
         get && get(&major, MAJOR, device) == 0 && get(&minor, MINOR, device) == 0; device++) {
        int capability = 10 * major + minor;
        gpus.lowest = device && gpus.lowest < capability ? gpus.lowest : capability;
        gpus.highest = gpus.highest > capability ? gpus.highest : capability;
    }
    return gpus;
}

int discovery_open_cupti(struct library *cupti, int driver_version, struct capabilities gpus,
                         const char *python_path, struct error *error) {
    const char *chosen = getenv(ENV_CUPTI);
    if (chosen && *chosen)
        return try_open(cupti, chosen, 0)
                   ? 0
                   : error_set(error, -ENOENT, "cannot load the CUPTI that " ENV_CUPTI " names: %s",
                               dlerror());
    int newest_for_gpus = gpus.lowest && gpus.lowest < OLDEST_FOR_13 ? OLDEST_CUPTI : NEWEST_CUPTI;
    int newest = driver_version / 1000 < newest_for_gpus ? driver_version / 1000 : newest_for_gpus;
    int oldest = gpus.highest == ONLY_FOR_13 ? newest : OLDEST_CUPTI;
    if (newest < OLDEST_CUPTI)
        return error_set(error, -ENOTSUP,
                         "the NVIDIA driver supports CUDA %d only; install one for CUDA %d or later", newest,
                         OLDEST_CUPTI);
    bool found = find_cupti(cupti, oldest, newest, newest_for_gpus, python_path);
    dlerror(); // the program's next dlerror must not return our error
    if (found)
        return 0;
    return error_set(
        error, -ENOENT,
        "CUPTI (libcupti.so.%d) was not found%s; run `pip install nvidia-cuda-cupti%s`, or set " ENV_CUPTI
        " to its path",
        newest, newest_for_gpus == OLDEST_CUPTI ? ", and 13 does not support this GPU" : "",
        newest == OLDEST_CUPTI ? "-cu12" : "");
}

int discovery_open_driver(struct library *driver, int *version, struct error *error) {
    if (!try_open(driver, "libcuda.so.1", 0))
        return error_set(error, -ENODEV,
                         "no NVIDIA driver (%s); install it, or start the container with --gpus all",
                         dlerror());
    int (*get_version)(int *) = dlsym(driver->handle, "cuDriverGetVersion");
    if (!get_version || get_version(version) != 0)
        return error_set(error, -ENODEV,
                         "no NVIDIA driver (%s is a stub); take its folder out of LD_LIBRARY_PATH",
                         driver->path);
    return 0;
}

int discovery_find_collector(char path[PATH_MAX], struct error *error) {
    static const char here = 0;
    Dl_info info;
    struct link_map *map = NULL;
    if (dladdr1(&here, &info, (void **)&map, RTLD_DL_LINKMAP) && *map->l_name && realpath(map->l_name, path))
        return 0;
    if (!realpath("/proc/self/exe", path))
        return error_set(error, -errno, "cannot find " COLLECTOR ": /proc/self/exe: %m");
    // As CMake installs it; as pip does with a prefix; as pip does with --target. Of several, the newest
    // came with this program, which each installation overwrites.
    glob_t found;
    expand(path, (size_t)(strrchr(path, '/') - path),
           "../{" INSTALL_LIBDIR ",lib*/python3*/{site,dist}-packages/cuflame/lib,cuflame/lib}/" COLLECTOR,
           &found);
    int result = error_set(error, -ENOENT, "cannot find " COLLECTOR " near %s; install cuflame again", path);
    time_t newest = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat status;
        if (stat(found.gl_pathv[i], &status) == 0 && (result < 0 || status.st_ctime > newest) &&
            realpath(found.gl_pathv[i], path)) {
            newest = status.st_ctime;
            result = 0;
        }
    }
    globfree(&found);
    return result;
}

int discovery_find_beside_collector(const char *name, char path[PATH_MAX], struct error *error) {
    int result = discovery_find_collector(path, error);
    if (result < 0)
        return result;
    char *base = strrchr(path, '/') + 1;
    size_t room = (size_t)(path + PATH_MAX - base);
    if ((size_t)snprintf(base, room, "%s", name) >= room || access(path, R_OK) < 0)
        return error_set(error, -ENOENT, "cannot find %s; install cuflame again", path);
    return 0;
}

// As the Python package chooses: a second copy could not have CUPTI.
int discovery_open_collector(struct library *collector, struct error *error) {
    char beside[PATH_MAX];
    if (try_open(collector, COLLECTOR, RTLD_NOLOAD) ||
        (injection_is_ours() && try_open(collector, getenv(ENV_INJECTION), 0)))
        return 0;
    int result = discovery_find_beside_collector(COLLECTOR, beside, error);
    return result < 0 || try_open(collector, beside, 0) ? result : error_set(error, -ENOENT, "%s", dlerror());
}

int discovery_find_mpi_library(char path[PATH_MAX], struct error *error) {
    int result = discovery_find_beside_collector(MPI_LIBRARY, path, error);
    if (result == 0 && strpbrk(path, PRELOAD_SEPARATORS))
        return error_set(error, -EINVAL,
                         ENV_PRELOAD " cannot name %s; install cuflame in a path without a space or a colon",
                         path);
    return result;
}

static bool try_carried_libunwind(struct library *libunwind) {
    char carried[PATH_MAX];
    struct error ignored;
    return discovery_find_beside_collector(CARRIED_LIBUNWIND, carried, &ignored) == 0 &&
           try_open(libunwind, carried, 0);
}

// Two copies would bind to each other's functions, so one that is loaded comes first.
int discovery_open_libunwind(struct library *libunwind, struct error *error) {
    if (try_open(libunwind, "libunwind.so.8", RTLD_NOLOAD) || try_carried_libunwind(libunwind) ||
        try_open(libunwind, "libunwind.so.8", 0))
        return 0;
    return error_set(error, -ENOENT,
                     "%s; run `apt install libunwind8`, or install cuflame's wheel, which carries it",
                     dlerror());
}

int discovery_open_libcurl(struct library *libcurl, struct error *error) {
    if (try_open(libcurl, "libcurl.so.4", 0) || try_open(libcurl, "libcurl-gnutls.so.4", 0))
        return 0;
    dlerror();
    return error_set(error, -ENOENT, "libcurl.so.4 was not found; run `apt install libcurl4`");
}

bool discovery_open_nvml(struct library *nvml) {
    return try_open(nvml, "libnvidia-ml.so.1", 0);
}

// Each sets its variable for the program that it starts, and works below CUPTI or with a copy of its own.
int discovery_refuse_other_tool(const char *command, struct error *error) {
    static const struct {
        const char *variable, *program, *name;
    } tools[] = {{"NSYS_PROFILING_SESSION_ID", "nsys", "Nsight Systems"},
                 {"NV_COMPUTE_PROFILER_PERFWORKS_DIR", "ncu", "Nsight Compute"},
                 {"NV_SANITIZER_INJECTION_PORT_BASE", "compute-sanitizer", "compute-sanitizer"}};
    for (size_t i = 0; i < sizeof tools / sizeof *tools; i++)
        if (getenv(tools[i].variable) || (command && strcmp(basename(command), tools[i].program) == 0))
            return error_set(error, -EBUSY,
                             "the program runs under %s, and only one such tool can work at a time",
                             tools[i].name);
    return 0;
}
