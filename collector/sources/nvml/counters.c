#include "collector/sources/nvml/counters.h"

#include "base/clock.h"
#include "collector/host/steady_clock.h"

// Sixteen lanes of PCIe 5, and eighteen links of NVLink 5.
#define MAX_PCIE_RATE 64e9
#define MAX_NVLINK_RATE 900e9

enum { KIB = 1024 };

int64_t gpu_counters_rate(uint64_t before, uint64_t after, bool is_narrow, int64_t unit, int64_t ns) {
    double seconds = (double)ns / SECOND;
    double most_bytes = seconds * (unit == KIB ? MAX_NVLINK_RATE : MAX_PCIE_RATE);
    // A total of 32 bits wraps every few hundredths of a second. After a longer pause nobody knows how often.
    if (ns <= 0 || (is_narrow ? most_bytes > 0x1p32 * (double)unit : after < before))
        return -1;
    uint64_t grown = is_narrow ? (uint32_t)(after - before) : after - before;
    double rate = (double)grown * (double)unit / seconds;
    return rate < 0x1p62 ? (int64_t)rate : -1;
}

static bool value_of(const struct nvml_field *field, uint64_t *value) {
    *value = field->type == NVML_32_BITS ? field->value.narrow : field->value.wide;
    return field->result == NVML_OK && field->type >= NVML_32_BITS && field->type <= NVML_64_BITS;
}

// A rate holds from the reading before, since that is when its traffic began.
static size_t read_traffic(struct gpu_counters *gpu, const struct nvml *nvml,
                           struct trace_reading *readings) {
    struct nvml_field fields[TRAFFIC_COUNTERS] = {
        [COUNTER_PCIE_SENT] = {.id = NVML_FIELD_PCIE_SENT_BYTES},
        [COUNTER_PCIE_RECEIVED] = {.id = NVML_FIELD_PCIE_RECEIVED_BYTES},
        [COUNTER_NVLINK_SENT] = {.id = NVML_FIELD_NVLINK_SENT_KIB, .scope = NVML_ALL_LINKS},
        [COUNTER_NVLINK_RECEIVED] = {.id = NVML_FIELD_NVLINK_RECEIVED_KIB, .scope = NVML_ALL_LINKS}};
    if (nvml->fields(gpu->handle, TRAFFIC_COUNTERS, fields) != NVML_OK)
        return 0;
    struct traffic_total now = {0, steady_clock_ns(), clock_ns(CLOCK_MONOTONIC)};
    size_t count = 0;
    for (enum trace_counter counter = 0; counter <= COUNTER_NVLINK_RECEIVED; counter++) {
        struct traffic_total *before = &gpu->totals[counter];
        if (!value_of(&fields[counter], &now.value))
            continue;
        int64_t rate = gpu_counters_rate(before->value, now.value, fields[counter].type == NVML_32_BITS,
                                         counter >= COUNTER_NVLINK_SENT ? KIB : 1,
                                         now.monotonic_ns - before->monotonic_ns);
        if (before->time_ns && rate >= 0)
            readings[count++] = (struct trace_reading){counter, gpu->device, before->time_ns, rate};
        *before = now;
    }
    return count;
}

// The older call gives the mean of the last second on most GPUs, so it comes second.
static bool read_power(const struct gpu_counters *gpu, const struct nvml *nvml, unsigned *milliwatts) {
    struct nvml_field field = {.id = NVML_FIELD_MILLIWATTS_NOW};
    uint64_t value;
    if (nvml->fields(gpu->handle, 1, &field) != NVML_OK || !value_of(&field, &value))
        return nvml->milliwatts(gpu->handle, milliwatts) == NVML_OK;
    *milliwatts = (unsigned)value;
    return true;
}

static bool read_slow(const struct gpu_counters *gpu, const struct nvml *nvml, enum trace_counter counter,
                      unsigned *value) {
    switch (counter) {
    case COUNTER_PCIE_SENT:
    case COUNTER_PCIE_RECEIVED: // for a GPU or a driver that has no totals
        return !gpu->totals[counter].time_ns &&
               nvml->pcie_kb_per_second(gpu->handle,
                                        counter == COUNTER_PCIE_SENT ? NVML_PCIE_SENT : NVML_PCIE_RECEIVED,
                                        value) == NVML_OK;
    case COUNTER_SM_CLOCK:
        return nvml->megahertz(gpu->handle, NVML_SM_CLOCK, value) == NVML_OK;
    case COUNTER_MEMORY_CLOCK:
        return nvml->megahertz(gpu->handle, NVML_MEMORY_CLOCK, value) == NVML_OK;
    case COUNTER_POWER:
        return read_power(gpu, nvml, value);
    default:
        return false;
    }
}

size_t gpu_counters_read(struct gpu_counters *gpu, const struct nvml *nvml, bool slow_ones,
                         struct trace_reading readings[TRACE_COUNTERS]) {
    size_t count = read_traffic(gpu, nvml, readings);
    for (enum trace_counter counter = 0; slow_ones && counter < TRACE_COUNTERS; counter++) {
        int64_t time_ns = steady_clock_ns();
        unsigned value;
        if (read_slow(gpu, nvml, counter, &value))
            readings[count++] = (struct trace_reading){
                counter, gpu->device, time_ns, (int64_t)value * (counter <= COUNTER_PCIE_RECEIVED ? KIB : 1)};
    }
    return count;
}
