#include "collector/sources/nvml/nvml.h"

#include "base/clock.h"
#include "collector/host/discovery/discovery.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_EXIT_WAIT_NS SECOND

static atomic_int callers;
static atomic_bool exiting;
static _Atomic pid_t owner; // a forked child has the count, but not the callers

static void wait_for_callers(void) {
    exiting = true;
    int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + MAX_EXIT_WAIT_NS;
    while (callers && owner == getpid() && clock_ns(CLOCK_MONOTONIC) < deadline_ns)
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
}

bool nvml_load(struct nvml *nvml) {
    struct library library;
    if (!discovery_open_nvml(&library))
        return false;
    int (*start)(void) = dlsym(library.handle, "nvmlInit_v2");
    nvml->shut_down = dlsym(library.handle, "nvmlShutdown");
    nvml->device_by_uuid = dlsym(library.handle, "nvmlDeviceGetHandleByUUID");
    nvml->parent_of = dlsym(library.handle, "nvmlDeviceGetDeviceHandleFromMigDeviceHandle");
    nvml->fields = dlsym(library.handle, "nvmlDeviceGetFieldValues");
    nvml->pcie_kb_per_second = dlsym(library.handle, "nvmlDeviceGetPcieThroughput");
    nvml->megahertz = dlsym(library.handle, "nvmlDeviceGetClockInfo");
    nvml->milliwatts = dlsym(library.handle, "nvmlDeviceGetPowerUsage");
    nvml->utilisation = dlsym(library.handle, "nvmlDeviceGetUtilizationRates");
    if (!start || !nvml->utilisation || !nvml->shut_down || !nvml->device_by_uuid || !nvml->parent_of ||
        !nvml->fields || !nvml->pcie_kb_per_second || !nvml->megahertz || !nvml->milliwatts ||
        start() != NVML_OK)
        return false;
    // Exit handlers run in reverse, so this one comes before any that NVML has just registered.
    return atomic_exchange(&owner, getpid()) || atexit(wait_for_callers) == 0;
}

void nvml_unload(const struct nvml *nvml) {
    if (!nvml_enter())
        return;
    nvml->shut_down();
    nvml_leave();
}

// CUDA gives an instance's UUID as it does a GPU's. NVML tells them apart by the prefix.
void *nvml_find_gpu(const struct nvml *nvml, const char *uuid) {
    void *gpu = NULL;
    if (nvml->device_by_uuid(uuid, &gpu) == NVML_OK)
        return gpu;
    char name[64];
    (void)snprintf(name, sizeof name, "MIG%s", uuid + strlen("GPU"));
    void *instance = NULL;
    return nvml->device_by_uuid(name, &instance) == NVML_OK && nvml->parent_of(instance, &gpu) == NVML_OK
               ? gpu
               : NULL;
}

bool nvml_enter(void) {
    callers++;
    if (!exiting)
        return true;
    nvml_leave();
    return false;
}

void nvml_leave(void) {
    callers--;
}
