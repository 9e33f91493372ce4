#include "collector/launch/events.h"

#include "base/release.h"
#include "collector/host/slow_path.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum {
    CHUNK_BYTES = 256 << 10,
    MAX_CHUNKS = 1024,
    MAX_CHUNKS_FOR_RANGES = 256, // a flood of them leaves room for calls and allocations
    BACKLOG_CHUNKS = 16,
    WARM_SPARES = 16, // more of them give their memory back
    // Threads that added to one queue would pass its cache lines to and fro with each launch.
    QUEUES_OF_CALLS = 16,
    CACHE_LINE = 64,
    SLOTS = CHUNK_BYTES / CACHE_LINE - 1,
};

struct slot {
    _Alignas(CACHE_LINE) struct event event;
};

// A chunk is never unmapped, and `taken` passes SLOTS in all but the current one. So a thread that holds on
// to an old chunk finds it either full or current again.
struct chunk {
    _Atomic uint64_t taken;
    struct chunk *_Atomic next;
    struct slot slots[SLOTS];
};

_Static_assert(sizeof(struct chunk) == CHUNK_BYTES, "an event fills one cache line");

struct queue {
    _Alignas(CACHE_LINE) struct chunk *_Atomic current;
    _Alignas(CACHE_LINE) struct chunk *_Atomic oldest;
    size_t read_count;
    // A chunk stays with its queue, or a thread that holds on to it could add to another.
    struct chunk *spares;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct queue queues[1 + QUEUES_OF_CALLS];
static size_t spare_count;
static _Atomic size_t full_chunks;
static _Atomic int64_t dropped;
static void (*_Atomic backlog_listener)(void);

void events_on_backlog(void (*listener)(void)) {
    backlog_listener = listener;
}

void events_report_backlog(void) {
    void (*listener)(void) = backlog_listener;
    if (listener)
        listener();
}

void events_count_dropped(void) {
    dropped++;
}

// With the lock held. NULL without memory.
static struct chunk *empty_chunk(struct queue *queue) {
    struct chunk *chunk = queue->spares;
    if (!chunk) {
        chunk = mmap(NULL, CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        return chunk == MAP_FAILED ? NULL : chunk;
    }
    queue->spares = chunk->next;
    spare_count--;
    chunk->next = NULL;
    chunk->taken = 0;
    return chunk;
}

// Returns whether there is room now.
__attribute__((noinline)) static bool follow_full_chunk(struct queue *queue) {
    if (full_chunks == MAX_CHUNKS)
        return false;
    sigset_t signals;
    slow_path_enter(&signals);
    pthread_mutex_lock(&lock);
    struct chunk *last = queue->current;
    bool has_room = last && last->taken < SLOTS;
    struct chunk *chunk = has_room || full_chunks == MAX_CHUNKS ? NULL : empty_chunk(queue);
    if (chunk) {
        full_chunks += last != NULL;
        queue->current = chunk;
        *(last ? &last->next : &queue->oldest) = chunk;
    }
    pthread_mutex_unlock(&lock);
    if (full_chunks >= BACKLOG_CHUNKS)
        events_report_backlog();
    slow_path_leave(&signals);
    return has_room || chunk;
}

void events_add(const struct event *event) {
    if (event->kind == EVENT_RANGE && full_chunks >= MAX_CHUNKS_FOR_RANGES) {
        dropped++;
        return;
    }
    struct queue *queue = &queues[event->kind == EVENT_CALL ? 1 + event->thread % QUEUES_OF_CALLS : 0];
    do {
        struct chunk *chunk = atomic_load_explicit(&queue->current, memory_order_acquire);
        uint64_t at = chunk ? atomic_fetch_add_explicit(&chunk->taken, 1, memory_order_acquire) : SLOTS;
        if (at >= SLOTS)
            continue;
        // The kind comes last, and says that the rest is there.
        struct event *into = &chunk->slots[at].event;
        __builtin_prefetch((char *)into + 2 * sizeof(struct slot), 1);
        __builtin_memcpy(into, event, offsetof(struct event, kind));
        enum { REST = offsetof(struct event, kind) + sizeof event->kind };
        __builtin_memcpy((char *)into + REST, (const char *)event + REST, sizeof *event - REST);
        __atomic_store_n(&into->kind, event->kind, __ATOMIC_RELEASE);
        return;
    } while (follow_full_chunk(queue));
    dropped++;
}

static void recycle(struct queue *queue, struct chunk *chunk) {
    pthread_mutex_lock(&lock);
    if (spare_count++ >= WARM_SPARES)
        release_pages(chunk->slots, sizeof chunk->slots);
    chunk->next = queue->spares;
    queue->spares = chunk;
    full_chunks--;
    pthread_mutex_unlock(&lock);
}

static void read_queue(struct queue *queue, void (*visit)(void *, const struct event *), void *context) {
    for (size_t left = full_chunks + 1; left && queue->oldest; left--) {
        struct chunk *chunk = queue->oldest;
        for (; queue->read_count < SLOTS; queue->read_count++) {
            struct event *event = &chunk->slots[queue->read_count].event;
            if (!__atomic_load_n(&event->kind, __ATOMIC_ACQUIRE))
                return;
            visit(context, event);
            event->kind = 0;
        }
        if (!chunk->next)
            return;
        queue->oldest = chunk->next;
        queue->read_count = 0;
        recycle(queue, chunk);
    }
}

void events_read(void (*visit)(void *, const struct event *), void *context) {
    for (size_t i = 0; i < sizeof queues / sizeof *queues; i++)
        read_queue(&queues[i], visit, context);
}

int64_t events_take_dropped(void) {
    return atomic_exchange(&dropped, 0);
}
