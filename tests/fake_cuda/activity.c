// The stand-in CUPTI's buffers. One comes back only when all its work has ended, newest buffer first and
// newest record first; a full one comes from a thread of its own. A forced flush gives running work no end.
#include "activity.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DELIVERY_PERIOD_US = 20000, REGISTERS = 16 };

struct record {
    union {
        CUpti_Activity any;
        CUpti_ActivityKernel9 kernel;
        CUpti_ActivityMemcpy5 copy;
        CUpti_ActivityMemcpyPtoP4 peer;
        CUpti_ActivityMemset4 set;
        CUpti_ActivityUnifiedMemoryCounter2 migration;
    };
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

static struct buffer *buffer_with_room(void) {
    pid_t thread = per_thread ? (pid_t)syscall(SYS_gettid) : 0;
    struct buffer *buffer = newest;
    while (buffer && buffer->thread != thread)
        buffer = buffer->older;
    return buffer && !is_full(buffer) ? buffer : add_buffer(thread);
}

bool activity_record(const struct work *work) {
    if (!enabled[work->kind])
        return false;
    pthread_mutex_lock(&lock);
    if (++seen == signal_at)
        (void)raise(SIGTERM);
    if (drop_every && seen % drop_every == 0) {
        dropped++;
    } else {
        struct buffer *buffer = buffer_with_room();
        struct work *kept = &buffer->records[buffer->count++].work;
        *kept = *work;
        uint64_t end_ns = work->faults ? UINT64_MAX : work->start_ns + work->duration_ns;
        buffer->end_ns = end_ns > buffer->end_ns ? end_ns : buffer->end_ns;
        if (spoil_every && seen % spoil_every == 0 && seen / spoil_every % 2)
            kept->start_ns = 0;
        else if (spoil_every && seen % spoil_every == 0)
            kept->duration_ns = (uint64_t)-1000; // it ends before it starts
    }
    pthread_mutex_unlock(&lock);
    return true;
}

void activity_overwrite(uint32_t correlation_id, uint64_t end_ns) {
    pthread_mutex_lock(&lock);
    for (struct buffer *buffer = newest; buffer; buffer = buffer->older) {
        for (struct record *record = buffer->records; record < buffer->records + buffer->count; record++) {
            if (record->work.correlation_id == correlation_id) {
                record->work.duration_ns = end_ns - record->work.start_ns;
                buffer->end_ns = end_ns > buffer->end_ns ? end_ns : buffer->end_ns;
            }
        }
    }
    pthread_mutex_unlock(&lock);
}

#define COMMON_FIELDS                                                                         \
    .kind = work.kind, .start = work.start_ns, .end = end_ns, .deviceId = work.device,        \
    .correlationId = work.correlation_id, .graphId = work.graph_id, .graphNodeId = work.node, \
    .streamId = work.stream

// The host has no number, and that end of a migration holds garbage.
static CUpti_ActivityUnifiedMemoryCounter2 migration_of(struct work work, uint64_t end_ns) {
    bool to_device = work.copy_kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
    return (CUpti_ActivityUnifiedMemoryCounter2){
        .kind = work.kind,
        .counterKind = to_device ? CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD
                                 : CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH,
        .value = work.bytes,
        .start = work.start_ns,
        .end = end_ns,
        .address = work.address,
        .srcId = to_device ? UINT32_MAX : work.device,
        .dstId = to_device ? work.device : UINT32_MAX,
        .flags = CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE};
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

static void fill(struct record *record, struct work work, uint64_t now, uint64_t offset) {
    uint64_t end_ns = work.start_ns + work.duration_ns;
    end_ns = end_ns > now || work.faults ? 0 : end_ns + (work.start_ns ? offset : 0);
    work.start_ns += work.start_ns ? offset : 0;
    if (work.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        record->kernel = (CUpti_ActivityKernel9){COMMON_FIELDS,
                                                 .name = work.name,
                                                 .gridX = (int)work.grid[0],
                                                 .gridY = (int)work.grid[1],
                                                 .gridZ = (int)work.grid[2],
                                                 .blockX = (int)work.block[0],
                                                 .blockY = (int)work.block[1],
                                                 .blockZ = (int)work.block[2],
                                                 .dynamicSharedMemory = (int)work.shared_bytes,
                                                 .registersPerThread = REGISTERS};
    else if (work.kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)
        record->migration = migration_of(work, end_ns);
    else if (work.kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        record->copy = (CUpti_ActivityMemcpy5){COMMON_FIELDS, .bytes = work.bytes, .copyKind = work.copy_kind,
                                               .srcKind = work.source_kind, .dstKind = work.target_kind};
    else if (work.kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        record->peer =
            (CUpti_ActivityMemcpyPtoP4){COMMON_FIELDS, .bytes = work.bytes, .copyKind = work.copy_kind,
                                        .srcDeviceId = work.device, .dstDeviceId = work.target_device};
    else
        record->set = (CUpti_ActivityMemset4){COMMON_FIELDS, .bytes = work.bytes};
}

enum which { FULL_ONES, FINISHED_ONES, ALL };

static void deliver(enum which which) {
    pthread_mutex_lock(&delivering);
    struct buffer *taken = NULL;
    struct buffer **tail = &taken;
    pthread_mutex_lock(&lock);
    uint64_t now = now_ns();
    for (struct buffer **link = &newest, *buffer; (buffer = *link);) {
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
    uint64_t offset = taken ? clock_offset() : 0;
    for (struct buffer *buffer; (buffer = taken); free(buffer)) {
        taken = buffer->older;
        for (size_t i = 0; i < buffer->count; i++)
            fill(&buffer->records[buffer->count - 1 - i], buffer->records[i].work, now, offset);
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

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete) {
    dawdle();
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
    return enabled[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] ? CUPTI_ERROR_INVALID_OPERATION : CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    if (flags)
        dawdle();
    while (owner && getpid() != owner)
        pause(); // a flush hangs in a forked child
    if (waker >= 0)
        eventfd_write(waker, 1);
    deliver(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED ? ALL : FINISHED_ONES);
    if (flags && atomic_exchange(&was_switched_off, false) && setting("FAKE_CUDA_LATE_BUFFER", 0)) {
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
