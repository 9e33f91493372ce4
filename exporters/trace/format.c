#include "exporters/trace/format.h"

#include "stackmerge/model/profile.h"

#include <endian.h>
#include <string.h>
#include <zlib.h>

enum { STATE_AT = TRACE_MAGIC_BYTES + 1, NUMBERS = sizeof(struct trace_state) / sizeof(int64_t) };
enum { CHECK_AT = STATE_AT + sizeof(struct trace_state) };

_Static_assert(CHECK_AT + sizeof(uint64_t) == TRACE_HEADER_BYTES, "the header's size is part of the format");

static uint64_t check_of(const char *header) {
    return htobe64(crc32(0, (const Bytef *)header, CHECK_AT));
}

void trace_header_encode(const struct trace_state *state, char header[TRACE_HEADER_BYTES]) {
    uint64_t numbers[NUMBERS];
    memcpy(numbers, state, sizeof numbers);
    for (size_t i = 0; i < NUMBERS; i++)
        numbers[i] = htobe64(numbers[i]);
    *stpcpy(header, TRACE_MAGIC) = TRACE_VERSION;
    memcpy(header + STATE_AT, numbers, sizeof numbers);
    memcpy(header + CHECK_AT, &(uint64_t){check_of(header)}, sizeof(uint64_t));
}

bool trace_header_decode(struct trace_state *state, const char header[TRACE_HEADER_BYTES]) {
    uint64_t numbers[NUMBERS];
    memcpy(numbers, header + STATE_AT, sizeof numbers);
    bool sound = memcmp(header + CHECK_AT, &(uint64_t){check_of(header)}, sizeof(uint64_t)) == 0;
    for (size_t i = 0; i < NUMBERS; i++) {
        numbers[i] = be64toh(numbers[i]);
        sound = sound && numbers[i] < (uint64_t)LATEST_NS;
    }
    memcpy(state, numbers, sizeof numbers);
    return sound;
}
