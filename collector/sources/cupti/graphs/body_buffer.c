#include "collector/sources/cupti/graphs/body_buffer.h"

#include "collector/sources/cupti/client/api.h"

#include <stdatomic.h>

enum {
    SIZE_OF_BODY_BUFFER = 10, // CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE_DEVICE_GRAPHS
    FIRST_WITH_BUFFER = 28,   // CUPTI 12.9
    FIRST_WITHOUT_OVERRUN = 130100,
    BUFFER_BYTES = 128 << 20,
    RECORD_BYTES = 48,
    CAPACITY = BUFFER_BYTES / RECORD_BYTES,
    HEADER_RECORDS = 2, // at most so many places go to CUPTI's own use
    DEVICES = UINT8_MAX + 1,
};

static atomic_bool exists;
static int64_t counted[DEVICES];
static _Atomic int64_t claimed[DEVICES];

void body_buffer_enlarge(void) {
    exists = cupti.version >= FIRST_WITH_BUFFER &&
             cupti.set_attribute((CUpti_ActivityAttribute)SIZE_OF_BODY_BUFFER, &(size_t){sizeof(size_t)},
                                 &(size_t){BUFFER_BYTES}) == CUPTI_SUCCESS;
}

bool body_buffer_exists(void) {
    return exists;
}

bool body_buffer_can_overrun(void) {
    return cupti.version < FIRST_WITHOUT_OVERRUN;
}

bool body_buffer_reserve(uint32_t device, uint32_t records) {
    return (claimed[device % DEVICES] += records) < CAPACITY - HEADER_RECORDS;
}

void body_buffer_count_record(uint32_t device) {
    counted[device % DEVICES]++;
}

void body_buffer_expect(uint32_t device, int64_t records) {
    claimed[device % DEVICES] = counted[device % DEVICES] + records;
}

// A CUPTI that has gone past the capacity has no such limit.
bool body_buffer_is_full(uint32_t device) {
    return counted[device % DEVICES] >= CAPACITY - HEADER_RECORDS && counted[device % DEVICES] <= CAPACITY;
}
