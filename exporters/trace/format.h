// The trace file's layout, which its writer and its reader share. docs/formats.md describes it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRACE_MAGIC "\211cuflame-trace\n"

enum {
    TRACE_VERSION = 1,
    TRACE_MAGIC_BYTES = sizeof TRACE_MAGIC - 1,
    TRACE_HEADER_BYTES = 96,
    TRACE_LENGTH_BYTES = 4,           // before each block
    MAX_TRACE_BLOCK_BYTES = 16 << 20, // packed or not. So no block's length begins as the magic does
};

enum trace_record {
    RECORD_PROCESS = 1,
    RECORD_GPU,
    RECORD_FRAME,
    RECORD_STACK,
    RECORD_LABELS,
    RECORD_EVENT,
    RECORD_READING,
};

enum trace_stop { TRACE_GOING, TRACE_AT_LIMIT, TRACE_UNWRITABLE };

// The header's numbers. They alone are written over, so a file with no room left still says what it lacks.
struct trace_state {
    int64_t size, limit;                         // of the file, in bytes. More blocks may have followed
    int64_t end_ns;                              // Unix time
    int64_t complete;                            // 1 once the process has made its last save
    int64_t dropped;                             // events that the profile lacks too
    int64_t stop;                                // an enum trace_stop
    int64_t left_out;                            // events, since it stopped
    int64_t first_left_out_ns, last_left_out_ns; // when those ended
};

void trace_header_encode(const struct trace_state *state, char header[TRACE_HEADER_BYTES]);
// False if it is damaged. The magic and the version are the caller's to check.
bool trace_header_decode(struct trace_state *state, const char header[TRACE_HEADER_BYTES]);

// A difference of either sign as a small number, and back.
static inline uint64_t zigzag(int64_t value) {
    return value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1;
}

static inline uint64_t unzigzag(uint64_t value) {
    return value & 1 ? ~(value >> 1) : value >> 1;
}
