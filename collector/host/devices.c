#include "collector/host/devices.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { UUID_BYTES = 16 };
// CUdevice_attribute
enum { CLOCK_KHZ = 13, MULTIPROCESSORS = 16, MEMORY_CLOCK_KHZ = 36, BUS_BITS = 37, MAJOR = 75, MINOR = 76 };
// CUpointer_attribute, and CUmemorytype
enum { MEMORY_TYPE = 2, DEVICE_ORDINAL = 9, HOST_MEMORY = 1 };

static int (*get_device)(int *, int), (*get_name)(char *, int, int), (*get_uuid)(uint8_t[UUID_BYTES], int);
static int (*get_attribute)(int *, int, int), (*exchange_capture_mode)(int *);
static int (*get_total)(size_t *, int), (*get_free)(size_t *, size_t *), (*get_current)(int *);
static int (*get_pointer_attributes)(unsigned, int *, void **, uint64_t);
static int (*get_context_state)(int, unsigned *, int *);
static _Atomic uint64_t in_use;
static atomic_bool are_lost;

void devices_init(void *driver) {
    get_name = dlsym(driver, "cuDeviceGetName");
    get_uuid = dlsym(driver, "cuDeviceGetUuid_v2");
    get_attribute = dlsym(driver, "cuDeviceGetAttribute");
    exchange_capture_mode = dlsym(driver, "cuThreadExchangeStreamCaptureMode");
    get_total = dlsym(driver, "cuDeviceTotalMem_v2");
    get_free = dlsym(driver, "cuMemGetInfo_v2");
    get_current = dlsym(driver, "cuCtxGetDevice");
    get_pointer_attributes = dlsym(driver, "cuPointerGetAttributes");
    get_context_state = dlsym(driver, "cuDevicePrimaryCtxGetState");
    get_device = dlsym(driver, "cuDeviceGet");
}

bool devices_exists(uint32_t ordinal) {
    return get_device && get_device(&(int){0}, (int)ordinal) == 0;
}

bool devices_has_context(uint32_t ordinal) {
    int is_active = 0;
    return get_context_state && get_context_state((int)ordinal, &(unsigned){0}, &is_active) == 0 && is_active;
}

static int64_t attribute(int device, int which) {
    int value = 0;
    return get_attribute && get_attribute(&value, which, device) == 0 && value > 0 ? value : 0;
}

// Memory moves data twice in each cycle.
static struct gpu_specs specs_of(int device) {
    size_t total = 0;
    return (struct gpu_specs){attribute(device, MAJOR) * 10 + attribute(device, MINOR),
                              attribute(device, MULTIPROCESSORS), attribute(device, CLOCK_KHZ),
                              attribute(device, MEMORY_CLOCK_KHZ) * 1000 * 2 *
                                  (attribute(device, BUS_BITS) / 8),
                              get_total && get_total(&total, device) == 0 ? (int64_t)total : 0};
}

struct device_names devices_names(uint32_t ordinal) {
    struct device_names names = {0};
    int device;
    uint8_t uuid[UUID_BYTES];
    if (!get_device || !get_uuid || !get_name || get_device(&device, (int)ordinal) != 0 ||
        get_uuid(uuid, device) != 0 || get_name(names.name, sizeof names.name - 1, device) != 0) {
        (void)snprintf(names.uuid, sizeof names.uuid, "GPU-%u", ordinal);
        (void)snprintf(names.name, sizeof names.name, "GPU %u", ordinal);
        return names;
    }
    names.specs = specs_of(device);
    char *end = stpcpy(names.uuid, "GPU");
    for (size_t i = 0; i < UUID_BYTES; i++)
        end += sprintf(end, "%s%02x", i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "", uuid[i]);
    return names;
}

uint8_t devices_holding(uint64_t address, uint8_t assumed) {
    unsigned type = 0;
    int ordinal = -1;
    if (!get_pointer_attributes ||
        get_pointer_attributes(2, (int[]){MEMORY_TYPE, DEVICE_ORDINAL}, (void *[]){&type, &ordinal},
                               address) != 0 ||
        !type)
        return assumed;
    if (type == HOST_MEMORY)
        return UINT8_MAX;
    return ordinal >= 0 && ordinal < UINT8_MAX ? (uint8_t)ordinal : assumed;
}

uint8_t devices_current(void) {
    int device = -1;
    return get_current && get_current(&device) == 0 && device >= 0 && device < UINT8_MAX ? (uint8_t)device
                                                                                         : UINT8_MAX;
}

int64_t devices_free_bytes(uint8_t ordinal) {
    size_t bytes = 0;
    return get_free && devices_current() == ordinal && get_free(&bytes, &(size_t){0}) == 0 ? (int64_t)bytes
                                                                                           : -1;
}

void devices_allow_during_capture(void) {
    enum { CAPTURE_MODE_RELAXED = 2 };
    if (exchange_capture_mode)
        exchange_capture_mode(&(int){CAPTURE_MODE_RELAXED});
}

void devices_note_use(uint32_t ordinal) {
    if (ordinal < MAX_GPUS && !(in_use >> ordinal & 1))
        in_use |= UINT64_C(1) << ordinal;
}

uint64_t devices_in_use(void) {
    return in_use;
}

void devices_set_lost(bool is_lost) {
    are_lost = is_lost;
}

bool devices_are_lost(void) {
    return are_lost;
}
