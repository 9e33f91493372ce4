// Finds and opens the libraries that cuflame does not link. The collector and `cuflame doctor` share it.
// Libraries are opened RTLD_LOCAL and never closed. Each error says how to fix it.
#pragma once

#include "base/error.h"
#include "collector/host/discovery/injection.h"

#include <limits.h>
#include <stdbool.h>

#define COLLECTOR "libcuflame.so"
#define MPI_LIBRARY "libcuflame-mpi.so"

#define ENV_CUPTI "CUFLAME_CUPTI"
#define ENV_NVTX_INJECTION "NVTX_INJECTION64_PATH"
#define ENV_PRELOAD "LD_PRELOAD"
#define PRELOAD_SEPARATORS " :"

struct library {
    void *handle;
    char path[PATH_MAX];
};

// `version` is CUDA's, such as 13000. Does not initialise the driver.
int discovery_open_driver(struct library *driver, int *version, struct error *error);

// The GPUs' compute capabilities, such as 75.
struct capabilities {
    int lowest, highest;
};

// All zero until the driver has started.
struct capabilities discovery_capabilities(const struct library *driver);
// An older CUPTI loaded first would break `import torch`. So after ENV_CUPTI it takes the copy that is
// loaded, then the Python environment's, then the system's. CUDA.jl's comes last, but in Julia before those
// two. `python_path` adds folders of packages, as PYTHONPATH does.
int discovery_open_cupti(struct library *cupti, int driver_version, struct capabilities gpus,
                         const char *python_path, struct error *error);
// Takes the copy that is loaded, then the one beside libcuflame.so, then the system's.
int discovery_open_libunwind(struct library *libunwind, struct error *error);
int discovery_open_libcurl(struct library *libcurl, struct error *error);
// Only a trace uses it, and can do without.
bool discovery_open_nvml(struct library *nvml);
// The libcuflame.so that this code is in, or that was installed with this program.
int discovery_find_collector(char path[PATH_MAX], struct error *error);
int discovery_find_beside_collector(const char *name, char path[PATH_MAX], struct error *error);
// Takes the copy that is loaded, then the one that the driver will load, then the one beside this code.
int discovery_open_collector(struct library *collector, struct error *error);
// Fails too if ENV_PRELOAD cannot hold its path.
int discovery_find_mpi_library(char path[PATH_MAX], struct error *error);
// Fails if the process was started by Nsight or compute-sanitizer, or if `command` is one of those. It may be
// NULL.
int discovery_refuse_other_tool(const char *command, struct error *error);
