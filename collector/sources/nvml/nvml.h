// The little of NVML that cuflame uses, declared here because its header comes with neither the driver nor
// CUPTI.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { NVML_OK = 0, NVML_SM_CLOCK = 1, NVML_MEMORY_CLOCK = 2, NVML_PCIE_SENT = 0, NVML_PCIE_RECEIVED = 1 };
enum { NVML_32_BITS = 1, NVML_LONG = 2, NVML_64_BITS = 3 };
enum {
    NVML_FIELD_NVLINK_SENT_KIB = 138,
    NVML_FIELD_NVLINK_RECEIVED_KIB = 139,
    NVML_FIELD_MILLIWATTS_NOW = 186,
    NVML_FIELD_PCIE_SENT_BYTES = 197,
    NVML_FIELD_PCIE_RECEIVED_BYTES = 198,
};

#define NVML_ALL_LINKS UINT32_MAX

struct nvml_field {
    uint32_t id, scope;
    int64_t time_us, latency_us;
    int type, result;
    union {
        uint32_t narrow;
        uint64_t wide;
    } value;
};

struct nvml {
    int (*shut_down)(void);
    int (*device_by_uuid)(const char *uuid, void **device);
    int (*parent_of)(void *instance, void **device);
    int (*fields)(void *device, int count, struct nvml_field *fields);
    int (*pcie_kb_per_second)(void *device, int direction, unsigned *rate); // takes 20 ms
    int (*megahertz)(void *device, int clock, unsigned *megahertz);
    int (*milliwatts)(void *device, unsigned *milliwatts);
    int (*utilisation)(void *device, unsigned percents[2]);
};

// False if there is no NVML, or it does not start.
bool nvml_load(struct nvml *nvml);
// Once for each nvml_load that succeeded. NVML goes on for any other user in the process.
void nvml_unload(const struct nvml *nvml);
// The GPU of a CUDA device with that "GPU-" name, which may be a MIG instance. NULL if NVML knows of none.
void *nvml_find_gpu(const struct nvml *nvml, const char *uuid);
// Calls to NVML go between these, so that its own exit handlers wait for them. False once the process exits.
bool nvml_enter(void);
void nvml_leave(void);
