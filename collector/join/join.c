#include "collector/join/join.h"
#include "collector/launch/kernel_facts.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/string_table.h"
#include "collector/join/burst_join.h"
#include "collector/join/copy_calls.h"
#include "collector/join/memory/memory.h"
#include "collector/join/product_counts.h"
#include "collector/join/stack_resolver.h"
#include "collector/join/time_cap.h"
#include "collector/launch/budget/sampler.h"
#include "collector/stacks/symbols/demangle.h"
#include "stackmerge/rules/call_role.h"
#include "stackmerge/rules/frame_role.h"
#include "stackmerge/rules/kernel_traits.h"

#include <stdlib.h>
#include <sys/param.h>

enum { MAX_NAME_BYTES = 32 << 20, RECENT_NAMES = 4096 };

// How far a time may lie outside the recording before it is not believed.
#define TIME_SLACK_NS (3600 * SECOND)
// A call that only queues work takes this long only if it has to wait: for a pageable copy, or for room.
#define BLOCKED_NS INT64_C(100000)
// A shorter kernel takes as long to launch as to run, whatever its blocks and registers.
#define MIN_FLAGGED_NS INT64_C(20000)

#define PAGEABLE_CALL "[pageable]"
#define NO_BUS_BYTES "[no bus bytes]"

struct leaf {
    uint32_t name, kind; // the key
    uint32_t frame;
    bool communicates, is_pageable, multiplies;
};

struct join {
    struct profile *profile;
    struct gpus *gpus;
    struct tracer *tracer;
    struct stack_resolver *resolver;
    int64_t start_ns, started_monotonic_ns;
    uint32_t captured_marker; // a frame
    struct string_table raw_names;
    uint32_t names_by_address[RECENT_NAMES]; // ids in that, plus 1
    struct table leaves;
    struct memory memory;
    struct time_cap stream_cap, thread_cap;
    struct copy_calls copy_calls;
    struct product_counts products;
    struct burst_join *bursts; // NULL without counters
};

// An operation, a call or a range, with ids in the profile.
struct timed {
    int64_t start_ns, end_ns;
    uint32_t stack, labels;
    int64_t weight;
    const struct operation *operation; // one of these two is NULL
    const struct event *event;
    uint32_t detail; // as a timing's
};

static void count_copy_call(void *argument, const struct event *call, bool is_pageable);

struct join *join_new(struct profile *profile, struct gpus *gpus, struct tracer *tracer, int64_t start_ns,
                      bool reads_counters) {
    struct join *join = calloc(1, sizeof *join);
    if (!join)
        return NULL;
    join->profile = profile;
    join->gpus = gpus;
    join->tracer = tracer;
    join->start_ns = join->stream_cap.start_ns = join->thread_cap.start_ns = start_ns;
    join->started_monotonic_ns = clock_ns(CLOCK_MONOTONIC);
    join->captured_marker =
        profile_intern_frame(profile, (struct frame){MARKER_CAPTURED, "", .kind = FRAME_MARKER});
    string_table_init(&join->raw_names, MAX_NAME_BYTES);
    table_init(&join->leaves, offsetof(struct leaf, frame), sizeof(struct leaf), NO_ID);
    copy_calls_init(&join->copy_calls, count_copy_call, join);
    join->resolver = stack_resolver_new(profile, true);
    memory_init(&join->memory, profile, gpus, join->resolver);
    product_counts_init(&join->products, profile);
    join->bursts = reads_counters ? burst_join_new(profile) : NULL;
    if (join->resolver && (join->bursts || !reads_counters))
        return join;
    join_free(join);
    return NULL;
}

void join_free(struct join *join) {
    if (!join)
        return;
    string_table_clear(&join->raw_names);
    table_clear(&join->leaves);
    memory_free(&join->memory);
    time_cap_free(&join->stream_cap);
    time_cap_free(&join->thread_cap);
    copy_calls_free(&join->copy_calls);
    stack_resolver_free(join->resolver);
    product_counts_free(&join->products);
    burst_join_free(join->bursts);
    free(join);
}

// It counts in the bucket in which it started, or else in the recording's first.
static bool count_timed(struct join *join, const struct timed *timed, enum subject subject) {
    if (!timed->weight)
        return true;
    int64_t duration = timed->end_ns > timed->start_ns ? timed->end_ns - timed->start_ns : 0;
    if (timed->event && timed->event->role == CALL_MPI)
        duration -= timed->event->inner_ns < duration ? timed->event->inner_ns : duration;
    int64_t at_ns = timed->event && timed->start_ns < join->start_ns ? join->start_ns : timed->start_ns;
    int64_t bytes = timed->operation ? (int64_t)(timed->operation->bytes & INT64_MAX) : 0;
    uint32_t bucket = profile_intern_sampled_bucket(join->profile, bucket_for_piece(at_ns, 0), timed->weight);
    struct timing timing = {bucket,   timed->stack, timed->labels, subject,
                            duration, bytes,        timed->weight, timed->detail};
    if (profile_add_timing(join->profile, &timing) < 0) {
        (void)profile_add_loss(join->profile, timed->operation ? LOSS_NO_MEMORY : LOSS_EVENTS, 1);
        return false;
    }
    struct time_span time = {timed->start_ns, timed->end_ns};
    if (timed->operation)
        tracer_add_operation(join->tracer, time, timed->stack, timed->labels, timed->operation);
    else
        tracer_add_event(join->tracer, time, timed->stack, timed->labels, timed->event);
    return true;
}

// Hashing a long name for each record would take a tenth of the collector's time. CUPTI keeps one copy of
// each name, though it may free that and use the address again.
static uint32_t raw_name_of(struct join *join, const char *name) {
    uint32_t *recent = &join->names_by_address[hash_mix(0, (uintptr_t)name) % RECENT_NAMES];
    if (!*recent || strcmp(string_table_text(&join->raw_names, *recent - 1), name) != 0)
        *recent = string_table_intern(&join->raw_names, name) + 1;
    return *recent - 1;
}

static struct leaf leaf_of(struct join *join, const struct operation *operation) {
    struct leaf key = {raw_name_of(join, operation->name), operation->kind, .frame = NO_ID};
    uint32_t known = join->leaves.count;
    uint32_t row = key.name == NO_ID ? NO_ID : table_intern(&join->leaves, &key);
    if (row == NO_ID)
        return key;
    struct leaf *leaf = table_row(&join->leaves, row);
    if (row == known) {
        char *plain = demangle(operation->name, true);
        struct frame frame = {plain ? plain : operation->name, "", .kind = operation->kind};
        leaf->frame = profile_intern_frame(join->profile, frame);
        leaf->communicates = frame_is_communication(&frame);
        leaf->is_pageable = frame_is_pageable_copy(&frame);
        leaf->multiplies = kernel_traits(&frame) & KERNEL_MULTIPLIES;
        free(plain);
    }
    return *leaf;
}

// The stack that launched it. A migration has none, and goes under the one that allocated its memory.
static uint32_t launch_of(struct join *join, const struct operation *operation, struct arrival *arrival) {
    if (operation->is_migration) {
        const struct managed *managed =
            managed_find(&join->memory.managed, operation->address, (int64_t)operation->start_ns);
        arrival->launch.site = managed ? managed->site : arrival->launch.site;
        return stack_resolver_stack(join->resolver,
                                    profile_push_marker(join->profile, ROOT_STACK, MARKER_MIGRATION),
                                    arrival->launch.site.stack);
    }
    return arrival->found == CORRELATION_FOUND
               ? stack_resolver_site(join->resolver, arrival->launch.site)
               : profile_push_marker(join->profile, ROOT_STACK, MARKER_UNATTRIBUTED);
}

// When a table is full, the operation keeps its own name under [other] if it can.
static uint32_t stack_of(struct join *join, uint32_t launch, uint32_t capture, uint32_t leaf,
                         const struct operation *operation) {
    struct profile *profile = join->profile;
    uint32_t captured =
        capture == ROOT_STACK
            ? NO_ID
            : stack_resolver_capture(join->resolver,
                                     profile_intern_stack(profile, launch, join->captured_marker), capture);
    uint32_t stack = profile_intern_stack(profile, captured == NO_ID ? launch : captured, leaf);
    if (stack == NO_ID)
        stack = profile_intern_stack(profile, profile_other_stack(profile, FRAME_MARKER), leaf);
    return stack == NO_ID ? profile_other_stack(profile, operation->kind) : stack;
}

// A line's pageable copies get a call frame of their own, with the same name, so that its pinned ones stay
// apart.
static uint32_t as_pageable(struct profile *profile, uint32_t stack) {
    if (stack == NO_ID || profile_leaf(profile, stack)->kind != FRAME_CALL)
        return stack;
    struct frame call = *profile_leaf(profile, stack);
    call.file = PAGEABLE_CALL;
    uint32_t own = profile_push_frame(profile, profile_stack(profile, stack)->parent, call);
    return own == NO_ID ? stack : own;
}

// A sample with message bytes has bus bytes for all of those, or for none.
static void count_traffic(struct join *join, const struct timed *timed, struct traffic traffic) {
    if (!traffic.bytes || !timed->weight)
        return;
    struct profile *profile = join->profile;
    bool has_bus = traffic.bus_bytes > 0;
    uint32_t stack =
        profile_push_frame(profile, timed->stack,
                           (struct frame){MARKER_MESSAGE, has_bus ? "" : NO_BUS_BYTES, .kind = FRAME_MARKER});
    struct sparse_value values[] = {{METRIC_MESSAGE_BYTES, 0, traffic.bytes * timed->weight},
                                    {METRIC_BUS_BYTES, 0, traffic.bus_bytes * timed->weight}};
    struct sample sample = {profile_bucket_at(profile, MAX(timed->start_ns, join->start_ns), 0),
                            stack,
                            timed->labels,
                            stack,
                            .sparse = values,
                            .sparse_count = 1 + has_bus};
    if (stack == NO_ID || profile_add_sample(profile, &sample) < 0)
        (void)profile_add_loss(profile, LOSS_EVENTS, 1);
}

static void count_efficiency(struct join *join, const struct timed *timed, const struct product *product,
                             struct leaf leaf) {
    const struct operation *operation = timed->operation;
    struct counted_work work = {timed->start_ns, timed->end_ns,
                                timed->weight,   timed->detail ? timed->detail : timed->stack,
                                timed->stack,    timed->labels};
    if (product->shape.kind)
        product_counts_add(&join->products, product, operation->graph ? operation->correlation_id : 0, &work,
                           leaf.multiplies);
    if (!work.weight)
        return;
    if (join->bursts)
        burst_join_add(join->bursts, operation->device, &work);
    int64_t ns = work.end_ns - work.start_ns;
    if (ns < MIN_FLAGGED_NS || leaf.communicates)
        return;
    int64_t blocks = (int64_t)operation->grid[0] * operation->grid[1] * operation->grid[2];
    if (blocks > 0 && blocks <= gpus_specs(join->gpus, operation->device).multiprocessors / 2)
        counted_work_add(join->profile, &work,
                         &(struct sparse_value){METRIC_UNDERFILLED_TIME, 0, ns * work.weight}, 1);
    if (kernel_facts_of(operation->name, USES_LOCAL_MEMORY))
        counted_work_add(join->profile, &work,
                         &(struct sparse_value){METRIC_LOCAL_MEMORY_TIME, 0, ns * work.weight}, 1);
}

void join_operation(struct join *join, const struct operation *operation, const struct arrival *arrived) {
    struct profile *profile = join->profile;
    struct arrival arrival = *arrived;
    uint64_t duration = operation->end_ns - operation->start_ns;
    if (!operation->start_ns || operation->end_ns < operation->start_ns ||
        duration > (uint64_t)(arrival.monotonic_ns - join->started_monotonic_ns + TIME_SLACK_NS)) {
        (void)profile_add_loss(profile, operation->end_ns ? LOSS_BAD_TIME : LOSS_UNFINISHED, 1);
        return;
    }
    // By another tool's clock the duration still holds, though its place in time does not.
    bool placed = operation->end_ns < (uint64_t)(arrival.now_ns + TIME_SLACK_NS) &&
                  (int64_t)operation->start_ns > join->start_ns - TIME_SLACK_NS;
    bool known_gpu = operation->device < MAX_GPUS;
    devices_note_use(operation->device);
    int64_t start_ns = placed ? (int64_t)operation->start_ns : arrival.now_ns;
    uint32_t launch = launch_of(join, operation, &arrival);
    bool lacks_ranges = arrival.found == CORRELATION_FOUND && stack_resolver_lacked_ranges(join->resolver);
    struct leaf leaf = leaf_of(join, operation);
    if (operation->kind != FRAME_KERNEL && arrival.found == CORRELATION_FOUND && !operation->graph) {
        copy_calls_add_record(&join->copy_calls, operation->correlation_id, leaf.is_pageable);
        launch = leaf.is_pageable ? as_pageable(profile, launch) : launch;
    }
    struct fitted_labels labels = gpus_fit_labels(join->gpus, arrival.launch.site.labels & LABELS_ID,
                                                  known_gpu ? operation->device : MAX_GPUS);
    struct timed timed = {start_ns,
                          start_ns + (int64_t)duration,
                          stack_of(join, launch, arrival.origin.stack, leaf.frame, operation),
                          labels.id,
                          arrival.launch.sampling.weight,
                          .operation = operation};
    if (sampler_has_budget())
        timed.weight =
            time_cap_weight(&join->stream_cap, (uint64_t)operation->context << 32 | operation->stream,
                            (struct time_span){timed.start_ns, timed.end_ns}, timed.weight);
    arrival.launch.sampling.weight = (uint16_t)timed.weight;
    const struct product *product = &arrival.origin.product;
    if (product->shape.kind && timed.weight)
        timed.detail = product_counts_stack(&join->products, timed.stack, product->shape);
    if (!count_timed(join, &timed, SUBJECT_WORK))
        return;
    count_efficiency(join, &timed, product, leaf);
    if (operation->node)
        count_traffic(join, &timed, stack_resolver_take_traffic(join->resolver));
    if (lacks_ranges)
        (void)profile_add_loss(profile, LOSS_RANGE_CUT, 1);
    if ((labels.is_cut || (arrival.launch.site.labels & LABELS_CUT)) && timed.labels != NO_ID)
        (void)profile_add_loss(profile, LOSS_UNLABELLED, 1);
    if (arrival.found == CORRELATION_EXPIRED)
        (void)profile_add_loss(profile, LOSS_EXPIRED, 1);
    if (!placed || !known_gpu) {
        (void)profile_add_loss(profile, LOSS_LATE, 1);
        return;
    }
    if (operation->is_migration) // the line that allocated is not to blame for the gap before it
        launch = profile_push_marker(profile, ROOT_STACK, MARKER_MIGRATION);
    gpus_add_interval(
        join->gpus, operation->device,
        &(struct interval){operation->busy_since_ns ? (int64_t)operation->busy_since_ns : timed.start_ns,
                           timed.end_ns, arrival.launch.queued_ns ? arrival.launch.queued_ns : NOT_QUEUED,
                           launch == NO_ID ? profile_other_stack(profile, FRAME_MARKER) : launch,
                           timed.labels, operation->correlation_id,
                           (uint8_t)(leaf.communicates ? ACTIVITY_COMMUNICATION : operation->activity), false,
                           arrival.launch.sampling});
}

static void sweep_call(struct join *join, const struct event *event, uint32_t stack) {
    bool blocked = call_role_queues_work(event->role) && event->end_ns - event->start_ns >= BLOCKED_NS;
    bool drains = event->role == CALL_SYNCHRONISE || event->role == CALL_BLOCKING_COPY ||
                  (event->role == CALL_COPY && blocked);
    bool waits = drains || blocked || event->role == CALL_FREE;
    gpus_add_interval(join->gpus, event->device,
                      &(struct interval){event->start_ns, event->end_ns, 0, stack, NO_LABELS,
                                         event->correlation_id, waits ? ACTIVITY_WAIT : ACTIVITY_CALL,
                                         drains && event->kind == EVENT_CALL, event->sampling});
}

static uint32_t stack_of_event(struct join *join, const struct event *event) {
    enum frame_kind leaf = event->kind == EVENT_RANGE ? FRAME_RANGE : FRAME_CALL;
    uint32_t stack = stack_resolver_site(join->resolver, event->site);
    return stack == NO_ID || profile_leaf(join->profile, stack)->kind != leaf
               ? profile_other_stack(join->profile, leaf)
               : stack;
}

static void count_event(struct join *join, const struct event *event, uint32_t stack, uint32_t labels) {
    bool is_call = event->kind == EVENT_CALL;
    struct timed timed = {event->start_ns, event->end_ns, stack, labels, is_call ? event->call_weight : 1,
                          .event = event};
    // The CUDA calls within an MPI call have been counted.
    int64_t own_start_ns =
        MIN(event->start_ns + (event->role == CALL_MPI ? event->inner_ns : 0), event->end_ns);
    if (is_call && sampler_has_budget())
        timed.weight = time_cap_weight(&join->thread_cap, event->thread,
                                       (struct time_span){own_start_ns, event->end_ns}, timed.weight);
    if (count_timed(join, &timed, is_call ? SUBJECT_CALL : SUBJECT_RANGE) && !is_call)
        count_traffic(join, &timed, (struct traffic){(int64_t)event->bytes, event->bus_bytes});
}

static void count_copy_call(void *argument, const struct event *call, bool is_pageable) {
    struct join *join = argument;
    uint32_t stack = stack_of_event(join, call);
    count_event(join, call, is_pageable ? as_pageable(join->profile, stack) : stack,
                gpus_labels(join->gpus, call->site.labels & LABELS_ID, call->device));
}

bool join_event(struct join *join, const struct event *event) {
    if (event->kind != EVENT_CALL && event->kind != EVENT_RANGE && event->kind != EVENT_OPEN_CALL)
        return memory_take_event(&join->memory, event);
    uint32_t stack = event->kind == EVENT_OPEN_CALL ? ROOT_STACK : stack_of_event(join, event);
    bool is_call = event->kind == EVENT_CALL;
    if (is_call && (event->role == CALL_COPY || event->role == CALL_BLOCKING_COPY))
        copy_calls_add_call(&join->copy_calls, event);
    else if (event->kind != EVENT_OPEN_CALL)
        count_event(join, event, stack,
                    gpus_labels(join->gpus, event->site.labels & LABELS_ID, event->device));
    if (event->device >= MAX_GPUS ||
        (is_call && call_role_queues_work(event->role) && sample_weight_is_between_windows(event->sampling)))
        return false;
    sweep_call(join, event, stack);
    if (is_call && (event->role == CALL_LAUNCH || event->role == CALL_REPLAY))
        memory_note_launch(&join->memory, event);
    return false;
}

void join_note_late_start(struct join *join) {
    join->memory.began_late = true;
}

void join_note_success(struct join *join) {
    memory_note_success(&join->memory);
}

bool join_settle(struct join *join, int64_t watermark_ns) {
    copy_calls_give_up(&join->copy_calls, watermark_ns == INT64_MAX);
    bool has_memory = holders_publish(&join->memory.holders);
    bool has_burst = join->bursts && burst_join_settle(join->bursts, watermark_ns);
    return product_counts_settle(&join->products, watermark_ns) || has_burst || has_memory;
}

int64_t join_used_bytes(const struct join *join) {
    int64_t bytes = 0;
    for (size_t device = 0; device < MAX_GPUS; device++)
        bytes += join->memory.holders.gpus[device].used;
    return bytes;
}
