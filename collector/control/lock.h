// The control lock, under which recordings are opened, paused and closed. No launch takes it.
//
// Locks are taken in this order. A thread that holds one never waits for an earlier one.
//   1. This one. Its holder may wait for the collector thread, which never takes it.
//   2. That of the hand-over's notes (hand_over.c).
//   3. That of the kinds of record (kinds.c), whose holder calls CUPTI.
//   4. All others: of the collector thread's requests, the budget, the buffers, the events, the threads, the
//   catalog,
//      the pusher and so on. Each guards one table or queue, and its holder takes none of the above.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NO_TIME_LIMIT INT64_MAX

// Its holder is not cancelled, and runs no signal handler, since one that exits would wait for the lock. So
// the threads that CUPTI starts meanwhile take none of the program's signals either.
bool lock_acquire(int64_t limit_ns);
void lock_release(void);

// Work that must not wait for the lock, since the lock's holder may be waiting for the thread that asks.
enum deferred { DEFERRED_DRIVER_START, DEFERRED_TAKE_BACK, DEFERRED_TASKS };

// Has the task run with the lock: now, or as soon as its holder lets go. NULL withdraws it.
void lock_defer(enum deferred which, void (*task)(void));
