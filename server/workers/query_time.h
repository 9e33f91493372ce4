// Points in time, as they stand in a URL.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Reads "-15m" before now, "2026-01-31T12:00:00Z", which may have a fraction and an offset, a date alone in
// UTC, or Unix seconds. Returns Unix time from 0 to LATEST_NS, or -1. `moves` is set for the first form.
int64_t query_time_read(const char *text, int64_t now_ns, bool *moves);

struct query_time_text {
    char text[40];
};

// In the second of those forms.
struct query_time_text query_time_write(int64_t time_ns);
