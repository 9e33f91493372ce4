#include "stackmerge/timeline/idle.h"

#include <string.h>
#include <sys/param.h>

// Past this the memory of stacks starts afresh.
enum { MAX_REMEMBERED = 1 << 17 };
// A stall that no sample fell in is taken to be like the last one there, if their lengths are within this
// factor.
enum { ALIKE = 4 };

struct gap_stack {
    uint32_t launch, after; // the key, with the next three. `after` is NO_ID where it does not show
    uint8_t kind, is_stall;
    uint16_t after_kind;
    uint32_t stack;
    uint32_t host_stack; // of the longest part of the latest such stall that was sampled
    int64_t host_stall_ns;
};

void idle_init(struct idle *idle, struct profile *profile) {
    *idle = (struct idle){.profile = profile};
    table_init(&idle->stacks, offsetof(struct gap_stack, stack), sizeof(struct gap_stack), NO_ID);
}

void idle_free(struct idle *idle) {
    view_free(idle->view);
    table_clear(&idle->stacks);
}

static struct frame line_of(struct idle *idle, uint32_t stack, enum frame_kind kind) {
    idle->view = idle->view ? idle->view : view_new(idle->profile, VIEW_DEFAULT);
    uint32_t id = idle->view && view_catch_up(idle->view) ? view_user_frame(idle->view, stack) : NO_ID;
    if (id == NO_ID)
        return (struct frame){"library code", "", .kind = kind};
    const struct frame *frame = profile_frame(idle->profile, id);
    return (struct frame){view_name(idle->view, id), frame->file, frame->line, kind, frame->library};
}

static uint32_t build_stack(struct idle *idle, const struct gap_stack *key) {
    static const char *const names[] = {[GAP_START_UP] = IDLE_START_UP,
                                        [GAP_LATE_LAUNCH] = IDLE_LAUNCH_GAP,
                                        [GAP_QUEUED] = IDLE_QUEUED,
                                        [GAP_NO_LATER_LAUNCH] = IDLE_NO_LATER_LAUNCH};
    struct frame frame = {key->is_stall ? IDLE_STALL : names[key->kind], "", .kind = FRAME_IDLE};
    uint32_t stack = profile_push_frame(idle->profile, key->launch, frame);
    if (key->after != NO_ID)
        stack = profile_push_frame(idle->profile, stack, line_of(idle, key->after, key->after_kind));
    return stack == NO_ID ? profile_other_stack(idle->profile, FRAME_IDLE) : stack;
}

// Without memory the result is `spare`.
static struct gap_stack *stack_of(struct idle *idle, const struct gap *gap, struct gap_stack *spare) {
    bool is_stall = gap->kind == GAP_LATE_LAUNCH && gap->end_ns - gap->start_ns >= STALL_NS;
    // A stall's cause lies right before it, so an earlier wait would only mislead.
    bool names_wait = is_stall ? gap->follows_wait : gap->wait != NO_ID;
    uint32_t after = is_stall ? gap->after : NO_ID;
    *spare = (struct gap_stack){gap->stack,
                                names_wait ? gap->wait : after,
                                (uint8_t)gap->kind,
                                is_stall,
                                names_wait ? FRAME_AFTER_WAIT : FRAME_AFTER,
                                0,
                                0,
                                0};
    if (idle->stacks.count == MAX_REMEMBERED)
        table_clear(&idle->stacks);
    uint32_t row = table_intern(&idle->stacks, spare);
    struct gap_stack *known = row == NO_ID ? spare : table_row(&idle->stacks, row);
    if (!known->stack)
        known->stack = build_stack(idle, spare);
    return known;
}

static void add_sample(struct profile *profile, const struct sample *sample) {
    if (profile_add_sample(profile, sample) < 0)
        (void)profile_add_loss(profile, LOSS_EVENTS, 1);
}

// Each bucket gets its own piece, so that busy and idle time add up in any range. The last gets the duration,
// under the stack of the longest part. Returns that.
static uint32_t charge_in_parts(struct profile *profile, uint32_t subject, const struct gap *gap,
                                const struct stall_part *parts) {
    struct sample sample = {.labels = gap->labels, .subject = subject};
    uint32_t longest = parts->stack;
    int64_t longest_ns = 0;
    int64_t part_start_ns = gap->start_ns;
    for (int64_t at = gap->start_ns, next; at < gap->end_ns; at = next) {
        struct bucket bucket = bucket_for_piece(at, gap->end_ns - gap->start_ns);
        next = MIN(bucket.start_ns + bucket.width_ns, parts->end_ns);
        sample.stack = parts->stack;
        sample.bucket = profile_intern_sampled_bucket(profile, bucket, gap->weight);
        sample.values[METRIC_IDLE] = (next - at) * gap->weight;
        add_sample(profile, &sample);
        profile_add_draw(profile, &sample, gap->weight);
        if (next - part_start_ns > longest_ns) {
            longest = parts->stack;
            longest_ns = next - part_start_ns;
        }
        if (next == parts->end_ns)
            part_start_ns = (parts++)->end_ns;
    }
    if (gap->start_ns < gap->end_ns)
        add_sample(profile,
                   &(struct sample){sample.bucket, longest, gap->labels, subject,
                                    .durations = durations_of(gap->end_ns - gap->start_ns, gap->weight)});
    return longest;
}

static bool charge_to_host(struct idle *idle, const struct gap *gap, struct gap_stack *known) {
    struct stall_part parts[MAX_STALL_PARTS];
    int64_t length_ns = gap->end_ns - gap->start_ns;
    if (idle->divide(idle->divider, gap, known->stack, parts)) {
        known->host_stack = charge_in_parts(idle->profile, known->stack, gap, parts);
        known->host_stall_ns = length_ns;
        return true;
    }
    bool is_alike = length_ns / ALIKE < known->host_stall_ns && known->host_stall_ns / ALIKE < length_ns;
    if (is_alike)
        charge_in_parts(idle->profile, known->stack, gap,
                        &(struct stall_part){known->host_stack, gap->end_ns});
    return is_alike;
}

void idle_charge(void *listener, const struct gap *gap) {
    struct idle *idle = listener;
    struct profile *profile = idle->profile;
    struct gap_stack spare;
    struct gap_stack *known = stack_of(idle, gap, &spare);
    if (known->is_stall && idle->divide && charge_to_host(idle, gap, known))
        return;
    struct bucket bucket = bucket_for_piece(gap->start_ns, 0);
    int64_t length_ns = gap->end_ns - gap->start_ns;
    if (length_ns <= 0 || gap->end_ns > bucket.start_ns + bucket.width_ns)
        charge_in_parts(profile, known->stack, gap, &(struct stall_part){known->stack, gap->end_ns});
    else if (profile_add_timing(profile,
                                &(struct timing){profile_intern_sampled_bucket(profile, bucket, gap->weight),
                                                 known->stack, gap->labels, SUBJECT_GAP, length_ns, 0,
                                                 .weight = gap->weight}) < 0)
        (void)profile_add_loss(profile, LOSS_EVENTS, 1);
}

bool idle_is_stall(const struct profile *profile, uint32_t stack) {
    const struct frame *above = profile_leaf(profile, profile_stack(profile, stack)->parent);
    return above->kind == FRAME_IDLE && strcmp(above->name, IDLE_STALL) == 0;
}

bool idle_is_between_tasks(const struct profile *profile, uint32_t stack) {
    const struct frame *leaf = profile_leaf(profile, stack);
    return frame_is_marker(leaf, MARKER_BETWEEN_TASKS);
}

bool idle_is_named(const struct profile *profile, uint32_t subject, const char *name) {
    const struct frame *leaf = profile_leaf(profile, subject);
    return leaf->kind == FRAME_IDLE && strcmp(leaf->name, name) == 0;
}

bool idle_is_at_an_end(const struct profile *profile, uint32_t subject) {
    return idle_is_named(profile, subject, IDLE_START_UP) ||
           idle_is_named(profile, subject, IDLE_NO_LATER_LAUNCH);
}
