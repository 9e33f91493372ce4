#include "exporters/trace/trace.h"

#include "base/clock.h"

#include <errno.h>
#include <stdlib.h>

// A GPU's clock is mapped onto the host's, so an operation may seem to start before its launch.
#define MAX_SKEW_NS SECOND

const struct trace_counter_info trace_counter_infos[TRACE_COUNTERS] = {
    [COUNTER_PCIE_SENT] = {"PCIe sent", "B/s", 1},
    [COUNTER_PCIE_RECEIVED] = {"PCIe received", "B/s", 1},
    [COUNTER_NVLINK_SENT] = {"NVLink sent", "B/s", 1},
    [COUNTER_NVLINK_RECEIVED] = {"NVLink received", "B/s", 1},
    [COUNTER_SM_CLOCK] = {"SM clock", "MHz", 1},
    [COUNTER_MEMORY_CLOCK] = {"memory clock", "MHz", 1},
    [COUNTER_POWER] = {"power", "W", 1000},
};

struct trace *trace_new(void) {
    struct trace *trace = calloc(1, sizeof *trace);
    if (!trace)
        return NULL;
    table_init(&trace->places, offsetof(struct trace_place, kind), sizeof(struct trace_place), NO_ID);
    table_init(&trace->gpus, offsetof(struct trace_gpu, gpu), sizeof(struct trace_gpu), NO_ID);
    trace->profile = profile_new(NULL);
    if (trace->profile)
        return trace;
    free(trace);
    return NULL;
}

void trace_free(struct trace *trace) {
    if (!trace)
        return;
    profile_free(trace->profile);
    table_clear(&trace->places);
    table_clear(&trace->gpus);
    free(trace->sources);
    free(trace->events);
    free(trace->levels);
    free(trace);
}

static int compare(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

// Of two that start together, the one that encloses the other comes first.
static int by_start(const void *left, const void *right) {
    const struct trace_event *a = left;
    const struct trace_event *b = right;
    if (a->start_ns != b->start_ns)
        return compare(a->start_ns, b->start_ns);
    return a->end_ns != b->end_ns ? compare(b->end_ns, a->end_ns) : compare(b->place, a->place);
}

struct call {
    uint32_t source, correlation_id; // the key
    uint32_t event;
};

static struct call key_of(const struct trace *trace, const struct trace_event *event) {
    return (struct call){(uint32_t)trace_place(trace, event)->source, event->correlation_id, 0};
}

static void find_launch(const struct trace *trace, const struct table *calls, struct trace_event *event) {
    if (event->launch != NO_ID || !event->correlation_id ||
        !frame_kind_is_operation(trace_place(trace, event)->kind))
        return;
    struct call key = key_of(trace, event);
    uint32_t row = table_find(calls, &key);
    uint32_t call = row == NO_ID ? NO_ID : ((const struct call *)table_row(calls, row))->event;
    if (call != NO_ID && trace->events[call].start_ns - event->start_ns < MAX_SKEW_NS)
        event->launch = call;
}

// Correlation ids wrap, so a launch is the latest call with that id, and only for want of one a later call.
static int find_launches(struct trace *trace) {
    struct table calls;
    table_init(&calls, offsetof(struct call, event), sizeof(struct call), NO_ID);
    int result = 0;
    for (uint32_t id = 0; id < trace->event_count && result == 0; id++) {
        struct trace_event *event = &trace->events[id];
        find_launch(trace, &calls, event);
        if (trace_place(trace, event)->kind != FRAME_CALL)
            continue;
        struct call key = key_of(trace, event);
        uint32_t row = table_intern(&calls, &key);
        if (row == NO_ID)
            result = -ENOMEM;
        else
            ((struct call *)table_row(&calls, row))->event = id;
    }
    for (size_t id = 0; id < trace->event_count; id++)
        find_launch(trace, &calls, &trace->events[id]);
    table_clear(&calls);
    return result;
}

int trace_finish(struct trace *trace) {
    trace->span = profile_recorded_span(trace->profile);
    if (trace->event_count)
        qsort(trace->events, trace->event_count, sizeof *trace->events, by_start);
    int result = find_launches(trace);
    for (uint32_t id = 0; id < trace->places.count && result == 0; id++) {
        const struct trace_place *place = table_row(&trace->places, id);
        result = profile_add_sample(trace->profile, &(struct sample){.stack = place->site.stack});
    }
    return result;
}

size_t trace_choose(struct trace *trace, int64_t from_ns, int64_t to_ns, const bool *label_sets,
                    const bool *stacks) {
    size_t chosen = 0;
    for (size_t id = 0; id < trace->event_count; id++) {
        struct trace_event *event = &trace->events[id];
        const struct trace_site *site = &trace_place(trace, event)->site;
        event->is_chosen = event->start_ns >= from_ns && event->start_ns <= to_ns &&
                           label_sets[site->labels] && stacks[site->stack];
        chosen += event->is_chosen;
    }
    size_t kept = 0;
    for (size_t i = 0; i < trace->level_count; i++)
        if (trace->levels[i].reading.time_ns >= from_ns && trace->levels[i].reading.time_ns <= to_ns)
            trace->levels[kept++] = trace->levels[i];
    trace->level_count = kept;
    return chosen;
}

static int by_slowness(const void *left, const void *right) {
    const struct trace_event *a = *(const struct trace_event *const *)left;
    const struct trace_event *b = *(const struct trace_event *const *)right;
    int order = compare(b->end_ns - b->start_ns, a->end_ns - a->start_ns);
    return order ? order : (a > b) - (a < b);
}

// `ranked` is room for every event.
static void mark_among(struct trace *trace, bool operations, size_t top, struct trace_event **ranked) {
    size_t count = 0;
    for (size_t id = 0; id < trace->event_count; id++) {
        enum frame_kind kind = trace_place(trace, &trace->events[id])->kind;
        if (trace->events[id].is_chosen && (operations ? frame_kind_is_operation(kind) : kind == FRAME_CALL))
            ranked[count++] = &trace->events[id];
    }
    qsort((void *)ranked, count, sizeof *ranked, by_slowness);
    size_t slow = top ? top : (count + TRACE_SLOW_SHARE - 1) / TRACE_SLOW_SHARE;
    for (size_t i = 0; i < slow && i < count; i++)
        ranked[i]->is_slow = true;
}

int trace_mark_slowest(struct trace *trace, size_t top) {
    struct trace_event **ranked = (struct trace_event **)calloc(trace->event_count + 1, sizeof *ranked);
    if (!ranked)
        return -ENOMEM;
    mark_among(trace, true, top, ranked);
    mark_among(trace, false, top, ranked);
    free((void *)ranked);
    for (size_t id = 0; top && id < trace->event_count; id++)
        trace->events[id].is_chosen = trace->events[id].is_slow;
    return 0;
}

uint32_t trace_thread(const struct trace *trace, const struct trace_event *event) {
    return trace_place(trace, event->launch == NO_ID ? event : &trace->events[event->launch])->site.thread;
}

const struct gpu *trace_gpu(const struct trace *trace, uint64_t source, uint32_t device) {
    uint32_t row = table_find(&trace->gpus, (uint32_t[]){(uint32_t)source, device});
    return row == NO_ID ? NULL : &((const struct trace_gpu *)table_row(&trace->gpus, row))->gpu;
}
