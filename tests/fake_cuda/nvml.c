// A stand-in for NVML, with steady traffic. Device 0 has NVLink, totals of PCIe traffic and its present
// power. Device 1 has only the older calls. It declares what it needs itself, so as to check cuflame's
// declarations.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SUCCESS = 0, UNINITIALISED = 1, NOT_SUPPORTED = 3, NOT_FOUND = 6, DRIVER_NOT_LOADED = 9 };
enum { UNSIGNED_INT = 1, UNSIGNED_LONG_LONG = 3 };

struct device {
    const char *uuid;
    unsigned is_new, megahertz;
};

struct field {
    unsigned id, scope;
    long long timestamp, latency;
    int type, result;
    unsigned long long value;
};

static const struct device devices[] = {{"GPU-22222222-2222-2222-2222-222222222222", 0, 1200},
                                        {"GPU-11111111-1111-1111-1111-111111111111", 1, 1100}};
// With MIG, CUDA's devices are these. They have no counters of their own.
static const struct device instances[] = {{"MIG-22222222-2222-2222-2222-222222222222", 0, 0},
                                          {"MIG-11111111-1111-1111-1111-111111111111", 0, 0}};
static _Atomic int started, has_instances;

int nvmlInit_v2(void) {
    const char *fault = getenv("FAKE_CUDA_NVML");
    while (fault && strcmp(fault, "hangs") == 0)
        sleep(1);
    if (fault && strcmp(fault, "fails") == 0)
        return DRIVER_NOT_LOADED;
    has_instances = fault && strcmp(fault, "mig") == 0;
    started++;
    return SUCCESS;
}

int nvmlShutdown(void) {
    if (!started)
        return UNINITIALISED;
    started--;
    return SUCCESS;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, const struct device **device) {
    for (size_t i = 0; started && i < sizeof devices / sizeof *devices; i++)
        if (strcmp(uuid, (*device = has_instances ? &instances[i] : &devices[i])->uuid) == 0)
            return SUCCESS;
    return started ? NOT_FOUND : UNINITIALISED;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(const struct device *instance,
                                                 const struct device **device) {
    *device = &devices[instance - instances];
    return SUCCESS;
}

// The upper half of a narrow value is undefined.
static void answer(struct field *field, int type, uint64_t value) {
    field->type = type;
    field->value = type == UNSIGNED_INT ? (uint32_t)value | UINT64_C(0xbad) << 32 : value;
    field->result = SUCCESS;
}

int nvmlDeviceGetFieldValues(const struct device *device, int count, struct field *fields) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    for (struct field *field = fields; field < fields + count; field++) {
        field->result = NOT_SUPPORTED;
        if (device->is_new && (field->id == 197 || field->id == 198))
            answer(field, UNSIGNED_INT, ns * (field->id == 197 ? 8 : 24));
        else if (device->is_new && (field->id == 138 || field->id == 139) && field->scope == UINT32_MAX)
            answer(field, UNSIGNED_LONG_LONG, ns / 1024 * (field->id == 138 ? 100 : 200));
        else if (device->is_new && field->id == 186)
            answer(field, UNSIGNED_INT, 300500);
    }
    return SUCCESS;
}

int nvmlDeviceGetPcieThroughput(const struct device *device, int direction, unsigned *kb_per_second) {
    usleep(20000);
    *kb_per_second = direction ? 3000 : 1000;
    return SUCCESS;
}

int nvmlDeviceGetClockInfo(const struct device *device, int clock, unsigned *megahertz) {
    *megahertz = device->megahertz * (unsigned)clock;
    return SUCCESS;
}

int nvmlDeviceGetPowerUsage(const struct device *device, unsigned *milliwatts) {
    *milliwatts = 70000;
    return SUCCESS;
}

int nvmlDeviceGetUtilizationRates(const struct device *device, unsigned percents[2]) {
    percents[0] = percents[1] = getenv("FAKE_CUDA_IS_BUSY") ? 100 : 0;
    return SUCCESS;
}
