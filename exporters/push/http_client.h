// HTTP requests to one target, through a libcurl that the caller has opened.
#pragma once

#include "base/gzip.h"
#include "exporters/push/target.h"

#include <stdatomic.h>
#include <stdio.h>

// One connection, for one thread at a time.
struct http_client;

struct http_request {
    char *query;      // for the target's URL, which then has none; or NULL
    const char *type; // of the body, which may be gzipped
    struct bytes body;
};

struct http_reply {
    long status; // 0 if none came
    bool timed_out;
    bool was_sent;          // or at least a part of it
    int64_t retry_after_ns; // 0 unless the receiver named a time
    char text[256];         // the status and the start of the body, or why there was no reply
};

// Finds libcurl's functions in the dlopen handle, and starts it. Not thread-safe; safe to call again.
int http_client_init(void *libcurl, struct error *error);
// `target` must outlive it. NULL without memory.
struct http_client *http_client_new(const struct push_target *target);
void http_client_free(struct http_client *client);
// Gives up after `timeout_ns`, or at the monotonic time `*deadline_ns`, which another thread may bring
// forward.
void http_client_post(struct http_client *client, const struct http_request *message, int64_t timeout_ns,
                      const _Atomic int64_t *deadline_ns, struct http_reply *reply);
// Writes the answer's body to `out`.
void http_client_get(struct http_client *client, const char *query, int64_t timeout_ns, FILE *out,
                     struct http_reply *reply);
