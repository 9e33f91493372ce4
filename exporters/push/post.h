// HTTP POSTs to one target, through a libcurl that the caller has opened.
#pragma once

#include "gzip.h"
#include "target.h"

#include <stdatomic.h>

// One connection, for one thread at a time.
struct poster;

struct letter {
    char *query;      // for the target's URL, which then has none; or NULL
    const char *type; // of the body, which may be gzipped
    struct bytes body;
};

struct reply {
    long status; // 0 if none came
    bool timed_out;
    bool was_sent;          // or at least a part of it
    int64_t retry_after_ns; // 0 unless the receiver named a time
    char text[256];         // the status and the start of the body, or why there was no reply
};

// Finds libcurl's functions in the dlopen handle, and starts it. Not thread-safe; safe to call again.
int post_init(void *libcurl, struct error *error);
// `target` must outlive it. NULL without memory.
struct poster *poster_new(const struct push_target *target);
void poster_free(struct poster *poster);
// Gives up after `timeout_ns`, or at the monotonic time `*deadline_ns`, which another thread may bring
// forward.
void poster_post(struct poster *poster, const struct letter *letter, int64_t timeout_ns,
                 const _Atomic int64_t *deadline_ns, struct reply *reply);
