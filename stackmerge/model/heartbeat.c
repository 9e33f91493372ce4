#include "stackmerge/model/heartbeat.h"

#include <stdlib.h>
#include <sys/param.h>

const char *const heartbeat_mode_names[HEARTBEAT_MODES] = {"recording", "sampling", "paused", "dormant"};

struct heartbeat *heartbeat_new(void) {
    struct heartbeat *heartbeat = calloc(1, sizeof *heartbeat);
    if (!heartbeat)
        return NULL;
    heartbeat->stacks = profile_new(NULL);
    if (heartbeat->stacks) {
        heartbeat->holders = 1;
        return heartbeat;
    }
    free(heartbeat);
    return NULL;
}

struct heartbeat *heartbeat_hold(struct heartbeat *heartbeat) {
    if (heartbeat)
        heartbeat->holders++;
    return heartbeat;
}

void heartbeat_release(struct heartbeat *heartbeat) {
    if (!heartbeat || --heartbeat->holders)
        return;
    profile_free(heartbeat->stacks);
    free(heartbeat);
}

size_t heartbeat_frames(const struct profile *stacks, uint32_t stack,
                        const struct frame *frames[MAX_HEARTBEAT_DEPTH]) {
    size_t count = MIN(profile_stack(stacks, stack)->depth, MAX_HEARTBEAT_DEPTH);
    for (size_t at = count; at; stack = profile_stack(stacks, stack)->parent)
        frames[--at] = profile_leaf(stacks, stack);
    return count;
}
