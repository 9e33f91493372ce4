// Collects what a writer prints, in memory.
#pragma once

#include <stdio.h>

struct rendering {
    FILE *out;
    char *data; // after rendering_finish: ends in a zero byte beyond `size`. The caller frees it
    size_t size, capacity;
};

// Returns 0 or -ENOMEM. `rendering` must stay where it is until it is finished, also after a failure.
int rendering_begin(struct rendering *rendering);
// `result` is the writer's: 0 or -ENOMEM. Returns the same for the whole; `data` is NULL after a failure.
int rendering_finish(struct rendering *rendering, int result);
