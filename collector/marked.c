#include "marked.h"

#include "clock.h"
#include "cupti/body_buffer.h"
#include "cupti/buffers.h"
#include "cupti/markers.h"
#include "graphs/execs.h"
#include "graphs/recorded_work.h"
#include "memory.h"
#include "streams.h"
#include "string_table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_LAUNCHES = 1 << 18, MAX_WAITING = 1 << 18, MAX_NAME_BYTES = 4 << 20 };

struct marked {
    uint32_t correlation_id; // the key
    uint32_t exec, device;   // the first is 0 for a kernel
    uint32_t earlier, later; // rows of the same graph's replays, which run one after the other; or NO_ID
    uint32_t context, stream, body_records, flushes_since_end;
    uint64_t buffers_mark;
    uint64_t launched_ns;      // it starts no earlier
    uint64_t start_ns, end_ns; // by its markers, or 0
    uint64_t body_ns, last_record_ns;
    struct recorded_work recorded;
    bool is_untraced, is_spoiled;
};

struct exec_rows {
    uint32_t exec; // the key
    uint32_t latest, last_found;
};

static struct table launches = {
    .key_size = sizeof(uint32_t), .row_size = sizeof(struct marked), .limit = MAX_LAUNCHES};
static struct table execs = {
    .key_size = sizeof(uint32_t), .row_size = sizeof(struct exec_rows), .limit = NO_ID};
// Bodies that may be a later replay's, if the marker between the two is yet to be read.
static struct operation *waiting;
static size_t waiting_count, ripe_count;
static struct string_table names;
static uint64_t last_body_ns[MAX_GPUS];

static struct marked *launch_at(uint32_t row) {
    return row == NO_ID ? NULL : table_row(&launches, row);
}

static void add(const struct marked *launch) {
    uint32_t known = launches.count;
    uint32_t row = table_intern(&launches, launch);
    if (row != known)
        return;
    struct marked *added = launch_at(row);
    *added = *launch;
    added->earlier = added->later = NO_ID;
    known = execs.count;
    uint32_t at = launch->exec ? table_intern(&execs, &launch->exec) : NO_ID;
    if (at == NO_ID)
        return;
    struct exec_rows *rows = table_row(&execs, at);
    if (at == known) {
        rows->last_found = row;
    } else {
        struct marked *earlier = launch_at(added->earlier = rows->latest);
        earlier->later = row;
        // A replay that is not traced writes its times over those of the last one that was.
        earlier->is_spoiled = launch->is_untraced && !earlier->end_ns;
    }
    rows->latest = row;
}

void marked_note(const struct event *event) {
    add(&(struct marked){event->correlation_id, (uint32_t)event->address, event->device,
                         .launched_ns = (uint64_t)event->start_ns,
                         .is_untraced = event->kind == EVENT_UNTRACED_REPLAY});
}

static bool has_ended_by(const struct marked *launch, uint64_t time_ns) {
    return launch->end_ns && launch->end_ns <= time_ns;
}

// The first replay that had not ended as the body began, or NULL.
static struct marked *replay_of(const struct operation *body) {
    uint32_t at = table_find(&execs, &body->graph);
    if (at == NO_ID)
        return NULL;
    struct exec_rows *rows = table_row(&execs, at);
    struct marked *replay = launch_at(rows->last_found);
    while (replay->earlier != NO_ID && !has_ended_by(launch_at(replay->earlier), body->start_ns))
        replay = launch_at(rows->last_found = replay->earlier);
    while (has_ended_by(replay, body->start_ns) && replay->later != NO_ID)
        replay = launch_at(rows->last_found = replay->later);
    return has_ended_by(replay, body->start_ns) ? NULL : replay;
}

static void give_body_to(struct marked *replay, struct operation *body) {
    struct exec exec = execs_find(body->graph);
    if (replay) {
        body->correlation_id = replay->correlation_id;
        replay->body_ns += body->end_ns > body->start_ns ? body->end_ns - body->start_ns : 0;
        replay->body_records++;
        replay->last_record_ns = MAX(replay->last_record_ns, body->end_ns);
    }
    if (exec.kind != EXEC_CONDITIONAL || (replay && replay->body_records > exec.body_records))
        execs_note(body->graph, (struct exec){EXEC_CONDITIONAL, replay ? replay->body_records : 0});
}

static bool let_wait(const struct operation *body) {
    if (!waiting) {
        waiting = malloc(MAX_WAITING * sizeof *waiting);
        string_table_init(&names, MAX_NAME_BYTES);
    }
    uint32_t name = waiting && waiting_count < MAX_WAITING ? string_table_intern(&names, body->name) : NO_ID;
    if (name != NO_ID) {
        waiting[waiting_count] = *body;
        waiting[waiting_count++].name = string_table_text(&names, name);
    }
    return name != NO_ID;
}

static bool take_body(struct operation *body) {
    body_buffer_count_record(body->device);
    uint64_t *last_ns = &last_body_ns[body->device % MAX_GPUS];
    *last_ns = MAX(*last_ns, body->end_ns);
    struct marked *replay = replay_of(body);
    bool is_certain = replay && (replay->end_ns || replay->later == NO_ID ||
                                 launch_at(replay->later)->launched_ns > body->start_ns);
    if (!is_certain && let_wait(body))
        return false;
    give_body_to(replay, body);
    return true;
}

static void take_marker(struct marked *launch, const struct operation *marker) {
    launch->context = marker->context;
    launch->stream = marker->stream;
    if (marker->bytes == MARKER_OF_START) {
        launch->start_ns = marker->end_ns;
        return;
    }
    launch->end_ns = marker->start_ns;
    execs_end_replay(launch->exec, launch->correlation_id);
    if (!launch->exec)
        launch->start_ns = (uint64_t)streams_last_end(marker);
    else if (launch->later != NO_ID && launch_at(launch->later)->launched_ns < launch->end_ns)
        launch_at(launch->later)->launched_ns = launch->end_ns;
}

bool marked_take(struct operation *operation) {
    bool is_body = operation->graph && !operation->correlation_id;
    struct marked *launch = launches.count && !operation->is_migration && !is_body
                                ? launch_at(table_find(&launches, &operation->correlation_id))
                                : NULL;
    bool is_marker = launch && operation->kind == FRAME_MEMSET && !operation->graph;
    if (is_marker)
        take_marker(launch, operation);
    streams_take(operation);
    if (is_body)
        return take_body(operation);
    if (is_marker) // one that never came to run stands for the work before it, which is unfinished
        return !operation->end_ns && operation->bytes == MARKER_OF_END;
    if (launch && launch->is_spoiled)
        return false;
    if (launch && launch->exec) {
        recorded_work_add(&launch->recorded, operation, launch->stream);
        launch->last_record_ns = MAX(launch->last_record_ns, operation->end_ns);
    }
    return true;
}

static void pass_waiting_on(size_t count, const struct marked_listener *listener) {
    for (struct operation *body = waiting; count && body < waiting + count; body++) {
        give_body_to(replay_of(body), body);
        listener->operation(body);
    }
    waiting_count -= count;
    if (count)
        memmove(waiting, waiting + count, waiting_count * sizeof *waiting);
    ripe_count = waiting_count;
    if (waiting_count || !waiting)
        return;
    free(waiting);
    waiting = NULL;
    string_table_clear(&names);
}

// The sweep waits for a launch from here on, and so not for all of a long one.
static uint64_t unswept_since(const struct marked *launch, uint64_t start_ns) {
    return launch->last_record_ns > start_ns + SECOND ? launch->last_record_ns - SECOND : start_ns;
}

// The GPU is at work from the one marker to the other, unless it waits for the call that launches.
static struct operation unrecorded_part(const struct marked *launch) {
    uint64_t start_ns = launch->start_ns ? launch->start_ns : launch->launched_ns;
    struct launch call;
    if (launch->exec && correlation_find(launch->correlation_id, true, &call) == CORRELATION_FOUND &&
        (uint64_t)call.queued_ns > start_ns)
        start_ns = (uint64_t)call.queued_ns;
    if (launch->recorded.count && launch->recorded.first_ns < start_ns)
        start_ns = launch->recorded.first_ns;
    uint64_t explained_ns = start_ns + launch->recorded.total_ns + launch->body_ns;
    return (struct operation){FRAME_KERNEL,
                              ACTIVITY_KERNEL,
                              .correlation_id = launch->correlation_id,
                              .device = launch->device,
                              .context = launch->context,
                              .stream = launch->stream,
                              .start_ns = explained_ns < launch->end_ns ? explained_ns : launch->end_ns,
                              .end_ns = launch->end_ns,
                              .busy_since_ns =
                                  start_ns < launch->end_ns ? unswept_since(launch, start_ns) : 0};
}

static void retire(const struct marked *launch, const struct marked_listener *listener) {
    execs_end_replay(launch->exec, launch->correlation_id);
    struct exec exec = execs_find(launch->exec);
    bool launches_from_device =
        !launch->exec || exec.kind == EXEC_UNTRACEABLE || launch->recorded.launches_from_device;
    bool has_loops = exec.kind == EXEC_HIDES_TURNS ||
                     (exec.kind != EXEC_CONDITIONAL && recorded_work_has_conditional_node(&launch->recorded));
    if (has_loops && exec.kind != EXEC_UNTRACEABLE)
        execs_note(launch->exec, (struct exec){EXEC_HIDES_TURNS, 0});
    else if (launch->exec && exec.kind == EXEC_UNKNOWN && launch->end_ns && launch->recorded.count)
        execs_note(launch->exec, (struct exec){launches_from_device ? EXEC_HIDES_WORK : EXEC_PLAIN, 0});
    struct operation part = unrecorded_part(launch);
    bool lacks_bodies =
        ((launch->is_untraced || launch->is_spoiled) && exec.kind != EXEC_UNTRACEABLE) ||
        (exec.kind == EXEC_CONDITIONAL && body_buffer_is_full(launch->device) &&
         !has_ended_by(launch, last_body_ns[launch->device % MAX_GPUS])) ||
        (has_loops && part.end_ns - part.start_ns >= launch->recorded.shortest_ns); // time for one more turn
    if (!lacks_bodies && !launches_from_device)
        return;
    listener->loss(lacks_bodies ? LOSS_CONDITIONAL : LOSS_DEVICE_LAUNCHED, launch->correlation_id);
    part.name = lacks_bodies ? WORK_IN_CONDITIONAL : WORK_FROM_DEVICE;
    if (launch->end_ns && (launch->start_ns || launch->exec))
        listener->operation(&part);
}

void marked_end_flush(bool is_last, const struct marked_listener *listener) {
    pass_waiting_on(is_last ? waiting_count : ripe_count, listener);
    if (!launches.count)
        return;
    struct table all = launches;
    table_init(&launches, all.key_size, all.row_size, all.limit);
    table_truncate(&execs, 0);
    int64_t expected[MAX_GPUS] = {0};
    uint64_t mark = buffers_mark();
    for (uint32_t row = 0; row < all.count; row++) {
        struct marked *launch = table_row(&all, row);
        struct launch call;
        bool is_in_call = !launch->end_ns &&
                          correlation_find(launch->correlation_id, true, &call) == CORRELATION_FOUND &&
                          call.site.stack && !call.queued_ns;
        // A marker that failed, or whose record was dropped, is given up once all earlier buffers have been
        // read.
        launch->buffers_mark = launch->buffers_mark && !is_in_call ? launch->buffers_mark : mark;
        bool has_ended = launch->end_ns || (!is_in_call && buffers_are_read(launch->buffers_mark));
        launch->flushes_since_end = has_ended ? launch->flushes_since_end + 1 : 0;
        if (is_last || launch->flushes_since_end >= MARKED_FLUSHES) {
            retire(launch, listener);
            continue;
        }
        add(launch);
        if (!launch->end_ns && !launch->is_untraced)
            expected[launch->device % MAX_GPUS] +=
                (int64_t)execs_find(launch->exec).body_records - launch->body_records;
    }
    table_clear(&all);
    for (uint32_t device = 0; device < MAX_GPUS; device++)
        body_buffer_expect(device, expected[device]);
}

int64_t marked_oldest_ns(void) {
    uint64_t oldest_ns = INT64_MAX;
    for (uint32_t row = 0; row < launches.count; row++) {
        const struct marked *launch = launch_at(row);
        uint64_t start_ns = unswept_since(launch, launch->start_ns ? launch->start_ns : launch->launched_ns);
        if (launch->earlier == NO_ID && (launch->exec || launch->start_ns) && start_ns < oldest_ns)
            oldest_ns = start_ns;
    }
    return (int64_t)oldest_ns;
}
