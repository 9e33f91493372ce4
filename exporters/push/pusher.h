// Sends a recording to a receiver, delta by delta, from a thread of its own. docs/push.md has the protocol.
// One delta is under way at a time, and is sent again unchanged until the receiver answers for it. Whatever
// is added meanwhile merges into the next. Any thread may call these, and only pusher_flush and the last two
// wait.
#pragma once

#include "exporters/push/target.h"
#include "stackmerge/model/profile.h"

struct pusher;

struct pusher_status {
    int64_t undelivered;        // operations that were added, and that the receiver has not answered for
    uint64_t released, settled; // additions that may go; that the receiver has answered for
    char trouble[256];          // why the last attempt failed; "" if it did not
};

// Needs http_client_init. `warn` is called on any thread: at the first failure, and for what is lost.
struct pusher *pusher_open(const struct push_target *target, void (*warn)(const char *text),
                           struct error *error);
// Copies the profile into the next delta. Returns what profile_merge does.
// `shift_ns` is added to its times.
int pusher_add(struct pusher *pusher, const struct profile *profile, int64_t shift_ns);
// Lets what has been added go.
void pusher_release(struct pusher *pusher);
struct pusher_status pusher_status(struct pusher *pusher);
// Waits up to three seconds for all that has been added to arrive, and warns if it has not. Allocates
// nothing.
void pusher_flush(struct pusher *pusher);
// Begins the last flush, which ends within three seconds. Add nothing afterwards.
void pusher_finish(struct pusher *pusher);
// Waits for the last flush, and says whether its thread has ended. It frees nothing, and may be called once.
bool pusher_await_end(struct pusher *pusher);
// In place of that: does the same, and then frees it.
void pusher_close(struct pusher *pusher);
