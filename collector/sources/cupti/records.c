#include "collector/sources/cupti/records.h"

#include "base/clock.h"
#include "base/hash.h"
#include "collector/host/warn.h"
#include "collector/sources/cupti/graphs/marker_tracking.h"
#include "collector/sources/cupti/record_fields.h"
#include "collector/sources/cupti/record_watchdog.h"
#include "collector/sources/cupti/streams.h"

#include <stdlib.h>
#include <sys/param.h>

// CUPTI sets this in a record's kind until its work has ended.
#define UNFINISHED 0x80000000U

enum { MIN_RECORD = 32, MAX_RECORD = 512, KINDS = 256, SLOWEST_COPY_NS_PER_BYTE = 10 };
enum { CACHE_LINE = 64, RECORD_LINES = 4, PREFETCH_BYTES = 1024 };

struct read_early {
    size_t offset; // all records before it have been read
    uint64_t checksum;
    uint8_t is_read[]; // a bit for each MIN_RECORD bytes
};

union record {
    CUpti_Activity any;
    uint64_t words[MAX_RECORD / sizeof(uint64_t)];
};

static bool is_trusted = true;

static bool was_read(const struct read_early *early, size_t offset) {
    return early->is_read[offset / MIN_RECORD / 8] >> (offset / MIN_RECORD % 8) & 1;
}

static uint64_t checksum_of(const struct operation *operation, size_t offset) {
    return hash_mix(hash_mix(offset, operation->correlation_id), operation->end_ns - operation->start_ns);
}

static void pass_on(struct operation *operation, const struct source_sink *sink) {
    record_watchdog_note_record();
    if (marker_tracking_take(operation))
        sink->operation(sink, operation);
}

// Of an unfinished operation, in Unix time; or 0. Only a copy can be well under way before its call returns.
static int64_t earliest_start(const struct operation *operation, int64_t now_ns) {
    int64_t start_ns = operation->is_migration ? 0 : streams_last_end(operation);
    struct launch launch;
    bool is_queued = operation->kind != FRAME_COPY &&
                     correlation_find(operation->correlation_id, true, &launch) == CORRELATION_FOUND;
    // One that waits on an idle stream would hold up the count of busy time for as long as it waits.
    if (operation->kind == FRAME_COPY && !operation->is_migration)
        return MAX(start_ns, now_ns - SECOND - (int64_t)operation->bytes * SLOWEST_COPY_NS_PER_BYTE);
    return is_queued && launch.queued_ns > start_ns ? launch.queued_ns : start_ns;
}

void records_read(struct buffer *buffer, const struct source_sink *sink) {
    struct read_early *early = buffer->early;
    for (CUpti_Activity *record = NULL;
         buffer->used && cupti.next_record(buffer->data, buffer->used, &record) == CUPTI_SUCCESS;) {
        for (size_t line = 0; line < RECORD_LINES; line++) // another core wrote them
            __builtin_prefetch((char *)record + PREFETCH_BYTES + line * CACHE_LINE);
        char name[OPERATION_NAME_SIZE];
        struct operation operation;
        size_t offset = (size_t)((uint8_t *)record - buffer->data);
        if (!operation_of_record(record, name, &operation))
            continue;
        if (early && was_read(early, offset))
            early->checksum -= checksum_of(&operation, offset);
        else
            pass_on(&operation, sink);
    }
    if (early && early->checksum && is_trusted) {
        is_trusted = false;
        warn_user("this CUPTI changed records after cuflame had read them, so a few counts may be wrong");
    }
}

// The size differs between CUPTI's versions, so its own iterator is asked, over records of nothing but the
// kind. 0 if it does not say.
static size_t size_of(uint32_t kind) {
    static uint16_t sizes[KINDS];
    if (!kind || kind >= KINDS)
        return 0;
    if (sizes[kind])
        return sizes[kind];
    uint64_t sample[2 * (MAX_RECORD / sizeof(uint64_t))];
    for (size_t i = 0; i < sizeof sample / sizeof *sample; i++)
        sample[i] = kind;
    CUpti_Activity *second = NULL;
    for (int step = 0; step < 2; step++)
        if (cupti.next_record((uint8_t *)sample, sizeof sample, &second) != CUPTI_SUCCESS)
            return 0;
    size_t size = (size_t)((uint8_t *)second - (uint8_t *)sample);
    return sizes[kind] = size >= MIN_RECORD && size <= MAX_RECORD && size % 8 == 0 ? (uint16_t)size : 0;
}

// CUPTI may be writing to it: the kind is read first, since that says whether the rest is final. Returns its
// size, or 0 where the records end.
__attribute__((no_sanitize("thread"))) static size_t copy_record(const struct buffer *buffer, size_t offset,
                                                                 union record *copy, bool *is_finished) {
    const uint64_t *words = (const uint64_t *)(buffer->data + offset);
    if (offset + MIN_RECORD > buffer->size)
        return 0;
    uint32_t kind = __atomic_load_n((const uint32_t *)words, __ATOMIC_ACQUIRE);
    size_t size = size_of(kind & ~UNFINISHED);
    if (offset + size > buffer->size)
        return 0;
    for (size_t i = 0; i < size / sizeof *words; i++)
        copy->words[i] = __atomic_load_n(&words[i], __ATOMIC_RELAXED);
    copy->any.kind = kind & ~UNFINISHED;
    *is_finished = !(kind & UNFINISHED);
    return size;
}

// Returns the time before which nothing that is still unread can have started.
static int64_t read_lent(struct buffer *buffer, int64_t flushed_ns, const struct source_sink *sink) {
    struct read_early *early = buffer->early;
    int64_t unread_ns = flushed_ns;
    union record record = {0};
    bool is_finished;
    size_t offset = early->offset;
    for (size_t size; (size = copy_record(buffer, offset, &record, &is_finished)); offset += size) {
        char name[OPERATION_NAME_SIZE];
        struct operation operation;
        if (!was_read(early, offset) && operation_of_record(&record.any, name, &operation)) {
            // A loop's turn may have written its start after the end of the one before.
            bool is_overwritten =
                operation.kind == FRAME_KERNEL && (int64_t)operation.end_ns > buffer->lent_ns - SECOND;
            // The driver adds to a migration's record while the migration goes on.
            if (!is_finished || operation.is_migration || operation.end_ns > (uint64_t)flushed_ns ||
                (operation.end_ns < operation.start_ns && !is_overwritten) ||
                (int64_t)operation.start_ns < buffer->lent_ns - SECOND) {
                int64_t start_ns =
                    is_finished ? (int64_t)operation.start_ns : earliest_start(&operation, flushed_ns);
                if (!is_finished && !operation.is_migration)
                    sink->unfinished(&operation, streams_last_end(&operation));
                unread_ns = start_ns < unread_ns ? start_ns : unread_ns;
                continue;
            }
            early->is_read[offset / MIN_RECORD / 8] |= (uint8_t)(1U << (offset / MIN_RECORD % 8));
            early->checksum += checksum_of(&operation, offset);
            buffer->early_count++;
            pass_on(&operation, sink);
        }
        early->offset += early->offset == offset ? size : 0;
    }
    // Until one shows a record, this CUPTI may be one that fills buffers only as it gives them back.
    static bool shows_records;
    shows_records = shows_records || offset;
    return shows_records ? unread_ns : 0;
}

void records_read_early(int64_t lent_ns, int64_t flushed_ns, const struct source_sink *sink) {
    if (!is_trusted)
        return;
    uint64_t number = 0;
    for (struct buffer *buffer; (buffer = buffers_pin_next(&number, lent_ns));) {
        if (!buffer->early)
            buffer->early = calloc(1, sizeof *buffer->early + buffer->size / MIN_RECORD / 8 + 1);
        buffers_unpin(buffer, buffer->early ? read_lent(buffer, flushed_ns, sink) : 0);
    }
}
