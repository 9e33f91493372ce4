#include "exporters/trace/records.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { WIRE_BITS = 3, WIRE_BYTES = 2 };

struct cursor {
    const char *at, *end;
    bool failed;
};

// Numbers that a record leaves off its end are 0.
static uint64_t take(struct cursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; cursor->at < cursor->end && shift < 64; shift += 7) {
        unsigned char byte = (unsigned char)*cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
        cursor->failed = cursor->failed || cursor->at == cursor->end || shift + 7 >= 64;
    }
    return 0;
}

static uint64_t at_most(struct cursor *cursor, uint64_t value, uint64_t max) {
    cursor->failed = cursor->failed || value > max;
    return value > max ? 0 : value;
}

static uint32_t take_32(struct cursor *cursor) {
    return (uint32_t)at_most(cursor, take(cursor), UINT32_MAX);
}

static int64_t take_63(struct cursor *cursor) {
    return (int64_t)at_most(cursor, take(cursor), INT64_MAX);
}

static int64_t take_time(struct trace_records *records, struct cursor *cursor) {
    records->last_ns = at_most(cursor, records->last_ns + unzigzag(take(cursor)), LATEST_NS - 1);
    return (int64_t)records->last_ns;
}

static uint32_t take_id(struct cursor *cursor, const struct trace_ids *ids) {
    uint64_t id = take(cursor);
    cursor->failed = cursor->failed || id >= ids->count;
    return cursor->failed ? 0 : ids->in_profile[id];
}

static const char *take_text(struct cursor *cursor) {
    const char *text = cursor->at;
    const char *zero = memchr(text, 0, (size_t)(cursor->end - text));
    cursor->failed = cursor->failed || !zero;
    cursor->at = zero ? zero + 1 : cursor->end;
    return zero ? text : "";
}

// Makes room for one more in an array of `count`, which doubles. NULL without memory; it is then as it was.
static void *grown(void *array, size_t count, size_t size) {
    return count & (count - 1) ? array : reallocarray(array, count ? 2 * count : 1, size);
}

static int add_id(struct trace_ids *ids, uint32_t id) {
    uint32_t *all = id == NO_ID ? NULL : grown(ids->in_profile, ids->count, sizeof *all);
    if (!all)
        return -ENOMEM;
    ids->in_profile = all;
    all[ids->count++] = id;
    return 0;
}

static int read_process(struct trace_records *records, struct cursor *cursor) {
    struct trace *trace = records->trace;
    struct process process = {0};
    process.id = take_text(cursor);
    process.run = take_text(cursor);
    process.host = take_text(cursor);
    process.command = take_text(cursor);
    process.pid = take_32(cursor);
    process.start_ns = take_time(records, cursor);
    process.end_ns = records->state.end_ns > process.start_ns ? records->state.end_ns : process.start_ns;
    struct trace_source *sources = grown(trace->sources, trace->source_count, sizeof *sources);
    trace->sources = sources ? sources : trace->sources;
    if (!sources || profile_add_process(trace->profile, process) < 0)
        return -ENOMEM;
    const struct process *own = profile_find_process(trace->profile, process.id);
    if (!own)
        return -EINVAL; // its id is not UTF-8
    sources[trace->source_count++] = (struct trace_source){*own, records->state, false};
    records->has_process = true;
    return add_id(&records->stacks, ROOT_STACK);
}

static uint32_t source_of(const struct trace_records *records) {
    return (uint32_t)records->trace->source_count - 1;
}

static int read_gpu(struct trace_records *records, struct cursor *cursor) {
    struct trace *trace = records->trace;
    struct trace_gpu gpu = {.source = source_of(records), .device = take_32(cursor)};
    gpu.gpu.uuid = take_text(cursor);
    gpu.gpu.name = take_text(cursor);
    uint32_t row = profile_add_gpu(trace->profile, gpu.gpu) < 0 ? NO_ID : table_intern(&trace->gpus, &gpu);
    if (row == NO_ID)
        return -ENOMEM;
    const struct gpu *own = profile_find_gpu(trace->profile, gpu.gpu.uuid);
    if (own)
        ((struct trace_gpu *)table_row(&trace->gpus, row))->gpu = *own;
    return own ? 0 : -EINVAL;
}

// A kind from a later release reads as a marker.
static int read_frame(struct trace_records *records, struct cursor *cursor) {
    struct frame frame = {.kind = FRAME_MARKER};
    const char *kind_name = take_text(cursor);
    for (enum frame_kind kind = 0; kind < FRAME_KINDS; kind++)
        if (strcmp(kind_name, frame_kind_names[kind]) == 0)
            frame.kind = kind;
    frame.name = take_text(cursor);
    frame.file = take_text(cursor);
    frame.line = take_32(cursor);
    if (frame.kind == FRAME_NATIVE && frame.line && cursor->at < cursor->end)
        frame.library = take_text(cursor);
    return add_id(&records->frames, profile_intern_frame(records->trace->profile, frame));
}

static int read_stack(struct trace_records *records, struct cursor *cursor) {
    struct profile *profile = records->trace->profile;
    uint32_t parent = take_id(cursor, &records->stacks);
    uint32_t frame = take_id(cursor, &records->frames);
    if (profile_stack(profile, parent)->depth == MAX_STACK_DEPTH)
        return -EINVAL;
    return add_id(&records->stacks, profile_intern_stack(profile, parent, frame));
}

static int read_labels(struct trace_records *records, struct cursor *cursor) {
    struct label labels[MAX_LABELS];
    size_t count = at_most(cursor, take(cursor), MAX_LABELS);
    for (size_t i = 0; i < count; i++) {
        labels[i].key = take_text(cursor);
        labels[i].value = take_text(cursor);
    }
    return add_id(&records->label_sets, profile_intern_labels(records->trace->profile, labels, count));
}

static uint32_t take_place(struct trace_records *records, struct cursor *cursor) {
    struct trace_place place = {.source = source_of(records)};
    struct trace_site *site = &place.site;
    site->stack = take_id(cursor, &records->stacks);
    site->labels = take_id(cursor, &records->label_sets);
    site->thread = take_32(cursor);
    site->device = take_32(cursor);
    site->stream = take_32(cursor);
    site->bytes = (uint64_t)take_63(cursor);
    for (size_t i = 0; i < 3; i++)
        site->grid[i] = take_32(cursor);
    for (size_t i = 0; i < 3; i++)
        site->block[i] = take_32(cursor);
    site->registers = take_32(cursor);
    site->shared_bytes = (uint64_t)take_63(cursor);
    // A call that found the profile's tables full ends in [other].
    enum frame_kind leaf = profile_leaf(records->trace->profile, site->stack)->kind;
    place.kind = frame_kind_is_operation(leaf) || leaf == FRAME_RANGE ? leaf : FRAME_CALL;
    uint32_t row = table_intern(&records->trace->places, &place);
    if (row != NO_ID)
        *(struct trace_place *)table_row(&records->trace->places, row) = place;
    return row;
}

static int read_event(struct trace_records *records, struct cursor *cursor) {
    struct trace *trace = records->trace;
    if (trace->event_count == MAX_TRACE_EVENTS)
        return -E2BIG;
    struct trace_event event = {.start_ns = take_time(records, cursor), .launch = NO_ID, .is_chosen = true};
    event.end_ns =
        event.start_ns + (int64_t)at_most(cursor, take(cursor), (uint64_t)(LATEST_NS - event.start_ns));
    event.correlation_id = records->last_correlation_id += (uint32_t)unzigzag(take(cursor));
    event.place = take_place(records, cursor);
    struct trace_event *events =
        event.place == NO_ID ? NULL : grown(trace->events, trace->event_count, sizeof *events);
    if (!events)
        return -ENOMEM;
    trace->events = events;
    events[trace->event_count++] = event;
    return 0;
}

static int read_reading(struct trace_records *records, struct cursor *cursor) {
    struct trace *trace = records->trace;
    struct trace_level level = {.reading.time_ns = take_time(records, cursor), .source = source_of(records)};
    uint64_t counter = take(cursor);
    if (counter >= TRACE_COUNTERS)
        return 0;
    if (trace->level_count == MAX_TRACE_EVENTS)
        return -E2BIG;
    level.reading.counter = (enum trace_counter)counter;
    level.reading.device = take_32(cursor);
    level.reading.value = take_63(cursor);
    struct trace_level *levels = grown(trace->levels, trace->level_count, sizeof *levels);
    if (!levels)
        return -ENOMEM;
    trace->levels = levels;
    levels[trace->level_count++] = level;
    return 0;
}

int trace_records_read(struct trace_records *records, const char *block, size_t size) {
    static int (*const readers[])(struct trace_records *, struct cursor *) = {
        [RECORD_PROCESS] = read_process, [RECORD_GPU] = read_gpu,       [RECORD_FRAME] = read_frame,
        [RECORD_STACK] = read_stack,     [RECORD_LABELS] = read_labels, [RECORD_EVENT] = read_event,
        [RECORD_READING] = read_reading};
    for (struct cursor rest = {block, block + size, false}; rest.at < rest.end;) {
        uint64_t tag = take(&rest);
        uint64_t kind = tag >> WIRE_BITS;
        uint64_t length = take(&rest);
        if (rest.failed || !kind || tag != (kind << WIRE_BITS | WIRE_BYTES) ||
            length > (size_t)(rest.end - rest.at) || (kind == RECORD_PROCESS) == records->has_process)
            return -EINVAL;
        struct cursor record = {rest.at, rest.at + length, false};
        rest.at = record.end;
        int result = kind < sizeof readers / sizeof *readers ? readers[kind](records, &record) : 0;
        if (result < 0 || record.failed)
            return record.failed ? -EINVAL : result;
    }
    return 0;
}

void trace_records_free(struct trace_records *records) {
    free(records->frames.in_profile);
    free(records->stacks.in_profile);
    free(records->label_sets.in_profile);
}
