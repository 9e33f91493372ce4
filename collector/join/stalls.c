#include "collector/join/stalls.h"

#include "collector/sources/host/host_source.h"
#include "stackmerge/model/task_notes.h"
#include "stackmerge/rules/frame_role.h"
#include "stackmerge/rules/framework.h"

#include <string.h>
#include <sys/param.h>

enum { MAX_ADDED_STACKS = 50000, MAX_LIBRARY_FRAMES = 12 };

struct role {
    uint32_t frame; // the key
    bool is_known, is_users, is_plumbing;
    bool ends_stack; // it says what the thread is doing, and what lies below would only vary
    bool runs_task;
    enum move move;
};

struct path {
    const struct frame *frames[MAX_RUNTIME_FRAMES]; // outermost first
    uint32_t ids[MAX_RUNTIME_FRAMES];
    size_t depth;
};

struct division {
    struct stalls *stalls;
    const struct gap *gap;
    uint32_t stack;
    struct stall_part *parts;
    size_t count;
    int64_t last_ns;
};

// What a worker's thread is doing. It is at work if any of this is set.
struct errand {
    bool runs_task;
    enum move move;
};

static void read_python_frames(struct path *path, const struct profile *profile, uint32_t stack) {
    size_t depth = 0;
    for (uint32_t at = stack; at != ROOT_STACK; at = profile_stack(profile, at)->parent)
        depth += profile_leaf(profile, at)->kind == FRAME_PYTHON;
    path->depth = MIN(depth, MAX_RUNTIME_FRAMES);
    for (uint32_t at = stack; depth; at = profile_stack(profile, at)->parent) {
        if (profile_leaf(profile, at)->kind != FRAME_PYTHON || --depth >= MAX_RUNTIME_FRAMES)
            continue;
        path->frames[depth] = profile_leaf(profile, at);
        path->ids[depth] = profile_stack(profile, at)->frame;
    }
}

// Twice the frames that they begin with, plus 1 if the next is in the same function.
static size_t likeness(const struct path *a, const struct path *b) {
    size_t same = 0;
    for (; same < a->depth && same < b->depth; same++) {
        if (strcmp(a->frames[same]->name, b->frames[same]->name) != 0 ||
            strcmp(a->frames[same]->file, b->frames[same]->file) != 0)
            break;
        if (a->frames[same]->line != b->frames[same]->line)
            return 2 * same + 1;
    }
    return 2 * same;
}

static struct role role_of(struct stalls *stalls, const struct path *path, size_t place) {
    uint32_t row = table_intern(&stalls->roles, &path->ids[place]);
    struct role fresh = {0};
    struct role *role = row == NO_ID ? &fresh : table_row(&stalls->roles, row);
    if (!role->is_known) {
        const struct frame *frame = path->frames[place];
        enum frame_role kind = frame_role(frame, frame->name);
        *role = (struct role){path->ids[place],
                              true,
                              kind == ROLE_USER,
                              kind == ROLE_PLUMBING,
                              rule_matches_pair(COMPILATION, frame) ||
                                  rule_matches_pair(WAITS_FOR_LOADER, frame) ||
                                  rule_matches_pair(WAITS_FOR_THREAD, frame),
                              rule_matches_pair(RUNS_TASK, frame),
                              frame_move(frame)};
    }
    return *role;
}

// Keeps the frames from where the thread's stack leaves the launch's, or from the user's innermost line if
// that is earlier. Below both, only the first few are of interest.
static uint32_t push_frames(struct stalls *stalls, uint32_t stack, const struct path *host, size_t shared) {
    size_t end = 0;
    size_t user = SIZE_MAX;
    bool is_ended = false;
    for (; end < host->depth && !is_ended; end++) {
        struct role role = role_of(stalls, host, end);
        user = role.is_users ? end : user;
        is_ended = role.ends_stack;
    }
    shared = MIN(shared, end - 1);
    size_t room = MAX_LIBRARY_FRAMES;
    for (size_t place = MIN(shared, user); place < end; place++) {
        bool is_below = user == SIZE_MAX || place > user;
        bool is_needed = !is_below || (is_ended && place + 1 == end);
        if (!is_needed && (place < shared || !room || role_of(stalls, host, place).is_plumbing))
            continue;
        room -= !is_needed;
        stack = profile_push_frame(stalls->profile, stack, *host->frames[place]);
    }
    return stack;
}

static struct errand errand_of(struct stalls *stalls, const struct path *path) {
    struct errand errand = {false, MOVE_NONE};
    for (size_t place = 0; place < path->depth; place++) {
        struct role role = role_of(stalls, path, place);
        errand = (struct errand){errand.runs_task || role.runs_task, MAX(errand.move, role.move)};
    }
    return errand;
}

static bool is_workers_launch(const struct profile *profile, const struct gap *gap,
                              const struct path *launch) {
    if (!profile_label_value(profile, gap->labels, WORKER_KEY))
        return false;
    for (size_t place = 0; place < launch->depth; place++)
        if (rule_matches_pair(RUNS_TASK, launch->frames[place]))
            return true;
    return stack_move(profile, gap->stack) != MOVE_NONE;
}

// A worker's tasks, spills and transfers run on different threads, and wait for each other. So if the thread
// that went on to launch has nothing to do, the cause is any other that has. Returns whether there is one.
static bool find_busy_thread(struct stalls *stalls, const struct profile *store,
                             const struct host_sample *sample, struct path *host) {
    for (uint32_t thread = 0; thread < sample->count; thread++) {
        if (sample->stacks[thread] == NO_ID)
            continue;
        read_python_frames(host, store, sample->stacks[thread]);
        struct errand errand = errand_of(stalls, host);
        if (errand.runs_task || errand.move)
            return true;
    }
    return false;
}

// The thread that matters is the one that went on to launch. Its stack is the most like the launch's.
static void take_sample(void *context, const struct profile *store, uint32_t generation,
                        const struct host_sample *sample) {
    static struct path launch;
    static struct path host;
    struct division *division = context;
    struct stalls *stalls = division->stalls;
    if (stalls->generation != generation) {
        table_clear(&stalls->roles);
        table_init(&stalls->roles, sizeof(uint32_t), sizeof(struct role), NO_ID);
        stalls->generation = generation;
    }
    read_python_frames(&launch, stalls->profile, division->gap->stack);
    uint32_t best = 0;
    size_t most = 0;
    bool is_whole = true;
    for (uint32_t thread = 0; thread < sample->count; thread++) {
        is_whole = is_whole && sample->stacks[thread] != NO_ID;
        if (sample->stacks[thread] == NO_ID)
            continue;
        read_python_frames(&host, store, sample->stacks[thread]);
        size_t own = likeness(&host, &launch);
        best = own > most ? thread : best;
        most = MAX(most, own);
    }
    // Threads of one pool begin alike, so the one that could not be read may be more like it still.
    if (!is_whole && (!most || best > 0))
        return;
    read_python_frames(&host, store, sample->stacks[best]);
    struct errand errand = errand_of(stalls, &host);
    const char *marker = move_markers[errand.move];
    if (!errand.runs_task && !marker && is_workers_launch(stalls->profile, division->gap, &launch)) {
        bool is_busy = find_busy_thread(stalls, store, sample, &host);
        if (!is_busy && (!is_whole || sample->count == MAX_SAMPLED_THREADS))
            return;
        marker = is_busy ? move_markers[errand_of(stalls, &host).move] : MARKER_BETWEEN_TASKS;
        most = 0;
    }
    if (!marker && !host.depth)
        return;
    uint32_t known = profile_sizes(stalls->profile).stacks;
    uint32_t stack = profile_push_marker(stalls->profile, division->stack, MARKER_HOST);
    stack = marker ? profile_push_marker(stalls->profile, stack, marker)
                   : push_frames(stalls, stack, &host, most / 2);
    stalls->added_stacks += profile_sizes(stalls->profile).stacks - known;
    if (stack == NO_ID)
        return;
    // Each moment goes to the nearest sample.
    struct stall_part *last = &division->parts[division->count ? division->count - 1 : 0];
    if (!division->count || (last->stack != stack && division->count < MAX_STALL_PARTS)) {
        if (division->count)
            last->end_ns = division->last_ns + (sample->time_ns - division->last_ns) / 2;
        division->parts[division->count++] = (struct stall_part){stack, division->gap->end_ns};
    }
    division->last_ns = sample->time_ns;
}

size_t stalls_divide(void *stalls, const struct gap *gap, uint32_t stack,
                     struct stall_part parts[MAX_STALL_PARTS]) {
    struct division division = {stalls, gap, stack, parts, 0, 0};
    if (division.stalls->added_stacks < MAX_ADDED_STACKS)
        host_samples_visit((struct time_span){gap->start_ns, gap->end_ns}, take_sample, &division);
    return division.count;
}

void stalls_free(struct stalls *stalls) {
    table_clear(&stalls->roles);
}
