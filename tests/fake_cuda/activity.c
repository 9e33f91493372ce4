// The stand-in CUPTI's buffers. One comes back only when all its work has ended, newest buffer first; a
// full one comes from a thread of its own. A flush completes the finished records in the others, and a forced
// one gives running work no end.
#include "activity.h"

#include "records.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DELIVERY_PERIOD_US = 20000, BODIES = -1, BODY_BYTES = 48, BODY_HEADER = 32, BODY_BUFFER_SIZE = 10 };

struct body {
    struct body *next;
    struct work work;
};

struct buffer {
    struct buffer *older;
    struct record *records;
    size_t size, count;
    uint64_t end_ns;
    pid_t thread; // 0 if all share it
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t delivering = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static atomic_bool enabled[CUPTI_ACTIVITY_KIND_COUNT], migration_configured;
static struct buffer *newest;
static size_t seen, dropped;
static uint32_t drop_every, spoil_every, signal_at, per_thread;
static struct body *bodies;
static size_t bodies_seen, body_buffer_bytes = 16 << 20;
static uint64_t fault_ns;
static bool has_times_on_host;
static atomic_bool keeps_hooks;
static struct record *_Atomic half_written;
static pid_t owner;
static int waker = -1;
static _Atomic CUpti_TimestampCallbackFunc clients_clock;
static atomic_bool was_switched_off;

static bool is_full(const struct buffer *buffer) {
    return (buffer->count + 1) * sizeof(struct record) > buffer->size;
}

static struct buffer *add_buffer(pid_t thread) {
    uint8_t *data = NULL;
    size_t size = 0;
    size_t max_records;
    request(&data, &size, &max_records);
    if (!data)
        abort(); // as CUPTI may, before 12.9
    struct buffer *buffer = malloc(sizeof *buffer);
    *buffer = (struct buffer){newest, thread ? memset(data, 0, size) : data, size, 0, 0, thread};
    return newest = buffer;
}

static void add_record(const struct work *work, pid_t thread) {
    struct buffer *buffer = newest;
    while (buffer && buffer->thread != thread)
        buffer = buffer->older;
    buffer = buffer && !is_full(buffer) ? buffer : add_buffer(thread);
    struct record *record = &buffer->records[buffer->count++];
    record_begin(record, work);
    uint64_t end_ns = work->faults ? UINT64_MAX : work->start_ns + work->duration_ns;
    buffer->end_ns = end_ns > buffer->end_ns ? end_ns : buffer->end_ns;
    if (spoil_every && seen % spoil_every == 0 && seen / spoil_every % 2)
        record->work.start_ns = 0;
    else if (spoil_every && seen % spoil_every == 0)
        record->work.duration_ns = (uint64_t)-1000; // it ends before it starts
}

bool activity_record(const struct work *work) {
    if (!enabled[work->kind])
        return false;
    pthread_mutex_lock(&lock);
    struct record *late = atomic_exchange(&half_written, NULL);
    if (late)
        memset(late, 0xff, sizeof *late);
    if (++seen == signal_at)
        (void)raise(SIGTERM);
    fault_ns = work->faults ? work->start_ns : fault_ns;
    if (drop_every && seen % drop_every == 0) {
        dropped++;
    } else if (work->turns) {
        struct body **last = &bodies;
        while (*last)
            last = &(*last)->next;
        *last = malloc(sizeof **last);
        **last = (struct body){NULL, *work};
    } else {
        add_record(work, per_thread ? (pid_t)syscall(SYS_gettid) : 0);
    }
    pthread_mutex_unlock(&lock);
    return true;
}

bool activity_records_kernels(void) {
    return enabled[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL];
}

bool activity_hooks_launches(void) {
    bool any = keeps_hooks;
    for (size_t kind = 0; kind < CUPTI_ACTIVITY_KIND_COUNT; kind++)
        any = any || enabled[kind];
    return any;
}

void activity_overwrite(uint32_t correlation_id, uint64_t end_ns) {
    pthread_mutex_lock(&lock);
    for (struct buffer *buffer = newest; buffer; buffer = buffer->older) {
        for (struct record *record = buffer->records; record < buffer->records + buffer->count; record++) {
            if (record->work.correlation_id == correlation_id && record->work.graph_id) {
                record->work.duration_ns = end_ns - record->work.start_ns;
                buffer->end_ns = end_ns > buffer->end_ns ? end_ns : buffer->end_ns;
            }
        }
    }
    pthread_mutex_unlock(&lock);
}

// From the GPUs' clock to the client's, as they stand when a buffer is delivered. A reading that was
// interrupted, or that differs little from the last, changes nothing.
static uint64_t clock_offset(void) {
    enum { MAX_READING_NS = 2000, MIN_STEP_NS = 1000000, TRIES = 100 };
    static uint64_t offset;
    for (int i = 0; i < TRIES; i++) {
        CUpti_TimestampCallbackFunc clock = clients_clock;
        uint64_t before = now_ns();
        uint64_t found = (clock ? clock() : read_clock(CLOCK_REALTIME)) - before;
        uint64_t took = now_ns() - before;
        if (took < MAX_READING_NS || i == TRIES - 1)
            return offset = llabs((long long)(found - offset)) < MIN_STEP_NS ? offset : found - took / 2;
    }
    return offset;
}

// The bodies of conditional nodes get their records at a flush, in buffers of their own.
static void collect_bodies(uint64_t now) {
    for (struct body **link = &bodies, *body; (body = *link);) {
        struct work *work = &body->work;
        for (; work->turns && work->start_ns + work->duration_ns <= now; work->turns--) {
            if (++bodies_seen <= (body_buffer_bytes - BODY_HEADER) / BODY_BYTES)
                add_record(work, BODIES);
            else if (bodies_seen > 2 * body_buffer_bytes / BODY_BYTES && cupti_version() < 130100)
                fake_cuda_fault();
            work->start_ns += work->period_ns;
        }
        if (work->turns) {
            link = &body->next;
        } else {
            *link = body->next;
            free(body);
        }
    }
}

// After a fault, times that were still in the device's memory cannot be read.
static void complete_in_place(struct buffer *buffer, uint64_t now, uint64_t offset) {
    for (struct record *record = buffer->records; record < buffer->records + buffer->count; record++) {
        record->work.faults = record->work.faults || (fault_ns && fault_ns <= now && !has_times_on_host);
        if (!record->work.faults && record->work.start_ns + record->work.duration_ns <= now)
            record_complete(record, now, offset);
    }
}

enum which { FULL_ONES, FINISHED_ONES, ALL };

static void deliver(enum which which) {
    pthread_mutex_lock(&delivering);
    struct buffer *taken = NULL;
    struct buffer **tail = &taken;
    pthread_mutex_lock(&lock);
    uint64_t now = now_ns();
    uint64_t offset = newest || bodies ? clock_offset() : 0;
    if (which != FULL_ONES)
        collect_bodies(now);
    for (struct buffer **link = &newest, *buffer; (buffer = *link);) {
        if (which != FULL_ONES)
            complete_in_place(buffer, now, offset);
        if (which != ALL && (buffer->end_ns > now || (which == FULL_ONES && !is_full(buffer)))) {
            link = &buffer->older;
            continue;
        }
        *link = buffer->older;
        buffer->older = NULL;
        *tail = buffer;
        tail = &buffer->older;
    }
    pthread_mutex_unlock(&lock);
    for (struct buffer *buffer; (buffer = taken); free(buffer)) {
        taken = buffer->older;
        for (size_t i = 0; i < buffer->count; i++)
            record_complete(&buffer->records[i], now, offset);
        if (which == ALL && setting("FAKE_CUDA_LATE_WRITE", 0))
            half_written = &buffer->records[buffer->count - !!buffer->count];
        complete(NULL, 0, (uint8_t *)buffer->records, buffer->size, buffer->count * sizeof(struct record));
    }
    pthread_mutex_unlock(&delivering);
}

static void *deliver_for_ever(void *unused) {
    for (;;) {
        usleep(DELIVERY_PERIOD_US);
        deliver(FULL_ONES);
    }
    return NULL;
}

static void dawdle(void) {
    uint32_t ms = setting("FAKE_CUDA_DAWDLE_MS", 0);
    if (ms)
        usleep(ms * 1000);
}

static CUpti_BuffersCallbackRequestFunc first_request, stale_request;

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete) {
    dawdle();
    first_request = first_request ? first_request : on_request;
    stale_request = request != first_request && on_request == first_request ? request : NULL;
    request = on_request;
    complete = on_complete;
    if (owner)
        return CUPTI_SUCCESS;
    owner = getpid();
    drop_every = setting("FAKE_CUDA_DROP_EVERY", 0);
    spoil_every = setting("FAKE_CUDA_SPOIL_EVERY", 0);
    signal_at = setting("FAKE_CUDA_SIGTERM_AT", 0);
    per_thread = setting("FAKE_CUDA_BUFFER_PER_THREAD", 0);
    if (setting("FAKE_CUDA_DESCRIPTORS", 0) && open("/dev/zero", O_RDONLY | O_CLOEXEC) >= 0)
        waker = eventfd(0, EFD_CLOEXEC);
    pthread_t thread;
    return pthread_create(&thread, NULL, deliver_for_ever, NULL) == 0 ? CUPTI_SUCCESS : CUPTI_ERROR_UNKNOWN;
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *counters,
                                                       uint32_t count) {
    migration_configured = !setting("FAKE_CUDA_NO_MIGRATION", 0);
    return migration_configured ? CUPTI_SUCCESS : CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    if (kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER && !migration_configured)
        return CUPTI_ERROR_NOT_READY;
    enabled[kind] = true;
    pthread_mutex_lock(&lock);
    keeps_hooks = keeps_hooks || seen;
    pthread_mutex_unlock(&lock);
    if (stale_request && setting("FAKE_CUDA_LATE_BUFFER", 0) == 2) {
        pthread_mutex_lock(&lock);
        request = stale_request;
        add_buffer(0);
        request = first_request;
        stale_request = NULL;
        pthread_mutex_unlock(&lock);
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    was_switched_off = atomic_exchange(&enabled[kind], false) || was_switched_off;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind) {
    return cuptiActivityEnable(kind);
}

CUptiResult cuptiActivityEnableContext(CUcontext context, CUpti_ActivityKind kind) {
    return cuptiActivityEnable(kind);
}

CUptiResult cuptiActivityDisableContext(CUcontext context, CUpti_ActivityKind kind) {
    return cuptiActivityDisable(kind);
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
    clients_clock = clock;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *size, void *value) {
    if (enabled[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL])
        return CUPTI_ERROR_INVALID_OPERATION;
    if (attribute == CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED)
        has_times_on_host = *(uint8_t *)value;
    if ((int)attribute == BODY_BUFFER_SIZE)
        body_buffer_bytes = *(size_t *)value;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    if (flags)
        dawdle();
    while (owner && getpid() != owner)
        pause(); // a flush hangs in a forked child
    if (waker >= 0)
        eventfd_write(waker, 1);
    deliver(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED ? ALL : FINISHED_ONES);
    if (flags && atomic_exchange(&was_switched_off, false) && setting("FAKE_CUDA_LATE_BUFFER", 0) == 1) {
        pthread_mutex_lock(&lock);
        add_buffer(0);
        pthread_mutex_unlock(&lock);
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *data, size_t used, CUpti_Activity **record) {
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(struct record) : data;
    if (next >= data + used)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    pthread_mutex_lock(&lock);
    *count = dropped;
    dropped = 0;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}
