// The GPUs that the driver offers this process, by CUDA's ordinal. For any thread.
#pragma once

#include "stackmerge/model/profile.h"

enum { MAX_GPUS = 64 };

struct device_names {
    char uuid[48], name[128];
    struct gpu_specs specs;
};

// `driver` is libcuda's dlopen handle. Until this is called there are no devices.
void devices_init(void *driver);
// False for all until the driver has started.
bool devices_exists(uint32_t ordinal);
// Whether its primary context is active.
bool devices_has_context(uint32_t ordinal);
// Creates no context. A device that the driver does not describe is named by its number.
struct device_names devices_names(uint32_t ordinal);
// The device that a pool's memory lies on: UINT8_MAX for the host, and `assumed` if the driver does not say.
uint8_t devices_holding(uint64_t address, uint8_t assumed);
// That of the calling thread's context, or UINT8_MAX.
uint8_t devices_current(void);
// -1 if the driver does not say, or the calling thread's context is on another device.
int64_t devices_free_bytes(uint8_t ordinal);
// Keeps what the calling thread asks of the driver from breaking another thread's graph capture.
void devices_allow_during_capture(void);
// Those that are known to have run this process's work, a bit for each.
void devices_note_use(uint32_t ordinal);
uint64_t devices_in_use(void);
// While they are lost, the driver's descriptors may have become files of the program's. Nothing may use them.
void devices_set_lost(bool is_lost);
bool devices_are_lost(void);
