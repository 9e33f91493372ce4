// A profile's life, and its frames, stacks and buckets.
#include "stackmerge/model/heartbeat.h"
#include "stackmerge/model/profile_internal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_PROCESSES = 1 << 20, MAX_POINTS = 1 << 24, MAX_PIECES = 256 };

static const struct profile_limits generous = {.string_bytes = (size_t)1 << 31,
                                               .frames = 1 << 24,
                                               .stacks = 1 << 26,
                                               .label_sets = 1 << 22,
                                               .buckets = 1 << 20,
                                               .samples = 1 << 25};

static bool add_reserved_rows(struct profile *profile) {
    static const char *const other_leaves[FRAME_KINDS] = {
        [FRAME_KERNEL] = "other kernels", [FRAME_COPY] = "other copies", [FRAME_MEMSET] = "other memsets",
        [FRAME_CALL] = "other calls",     [FRAME_RANGE] = OTHER_RANGES,  [FRAME_IDLE] = "[other gaps]"};
    struct stack root = {NO_ID, profile_intern_frame(profile, (struct frame){"", "", .kind = FRAME_MARKER}),
                         0, 0};
    if (root.frame == NO_ID || table_intern(&profile->stacks, &root) == NO_ID ||
        table_intern(&profile->label_sets, &(struct label_link){0}) == NO_ID ||
        table_intern(&profile->buckets, &(struct bucket){0}) == NO_ID)
        return false;
    ((struct bucket *)table_row(&profile->buckets, TIMELESS))->coverage = 1;
    uint32_t other = profile_push_marker(profile, ROOT_STACK, MARKER_OTHER);
    for (enum frame_kind kind = 0; kind < FRAME_KINDS; kind++) {
        enum frame_kind shown = frame_kind_subject(kind) == SUBJECT_GAP ? FRAME_IDLE : kind;
        struct frame leaf = {other_leaves[shown], "", .kind = shown};
        profile->other_stacks[kind] = leaf.name ? profile_push_frame(profile, other, leaf) : other;
        if (profile->other_stacks[kind] == NO_ID)
            return false;
    }
    return profile_push_marker(profile, ROOT_STACK, MARKER_UNATTRIBUTED) != NO_ID;
}

struct profile *profile_new(const struct profile_limits *limits) {
    struct profile *profile = calloc(1, sizeof *profile);
    if (!profile)
        return NULL;
    string_table_init(&profile->strings, SIZE_MAX);
    table_init(&profile->frames, sizeof(struct frame), sizeof(struct frame), NO_ID);
    table_init(&profile->stacks, offsetof(struct stack, depth), sizeof(struct stack), NO_ID);
    table_init(&profile->label_sets, sizeof(struct label_link), sizeof(struct label_link), NO_ID);
    table_init(&profile->buckets, offsetof(struct bucket, coverage), sizeof(struct bucket), NO_ID);
    table_init(&profile->samples, offsetof(struct sample, values), sizeof(struct sample), NO_ID);
    table_init(&profile->points, offsetof(struct point, value), sizeof(struct point), MAX_POINTS);
    table_init(&profile->processes, sizeof(const char *), sizeof(struct process), MAX_PROCESSES);
    table_init(&profile->gpus, sizeof(const char *), sizeof(struct gpu), MAX_PROCESSES);
    profile_init_measures(profile);
    if (!add_reserved_rows(profile)) {
        profile_free(profile);
        return NULL;
    }
    // The reserved rows come on top of the limits, so that [other] always exists.
    limits = limits ? limits : &generous;
    profile->strings.byte_limit = profile->strings.bytes + limits->string_bytes;
    profile->frames.limit = profile->frames.count + limits->frames;
    profile->stacks.limit = profile->stacks.count + limits->stacks;
    profile->label_sets.limit = profile->label_sets.count + limits->label_sets;
    profile->buckets.limit = profile->buckets.count + limits->buckets;
    profile->sample_limit = limits->samples;
    return profile;
}

void profile_reserve(struct profile *profile, struct profile_sizes sizes) {
    (void)table_reserve(&profile->frames, MIN(sizes.frames, profile->frames.limit));
    (void)table_reserve(&profile->stacks, MIN(sizes.stacks, profile->stacks.limit));
    (void)table_reserve(&profile->samples, MIN(sizes.samples, profile->sample_limit));
}

static void clear_samples(struct profile *profile) {
    for (uint32_t id = 0; id < profile->samples.count; id++) {
        struct sample *sample = table_row(&profile->samples, id);
        durations_free(&sample->durations);
        free(sample->sparse);
    }
    table_clear(&profile->samples);
}

static void clear_processes(struct profile *profile) {
    for (uint32_t id = 0; id < profile->processes.count; id++)
        heartbeat_release(profile_process(profile, id)->heartbeat);
    table_clear(&profile->processes);
}

void profile_reset(struct profile *profile) {
    clear_samples(profile);
    table_clear(&profile->points);
    clear_processes(profile);
    table_truncate(&profile->buckets, TIMELESS + 1);
    ((struct bucket *)table_row(&profile->buckets, TIMELESS))->coverage = 1;
    for (enum measure_kind kind = 0; kind < MEASURE_KINDS; kind++)
        profile_zero_magnitudes(profile, kind);
    profile->duration_count = profile->loss_total = 0;
}

void profile_free(struct profile *profile) {
    if (!profile)
        return;
    clear_samples(profile);
    table_clear(&profile->points);
    table_clear(&profile->buckets);
    table_clear(&profile->frames);
    table_clear(&profile->stacks);
    table_clear(&profile->label_sets);
    clear_processes(profile);
    table_clear(&profile->gpus);
    string_table_clear(&profile->strings);
    free(profile);
}

const char *profile_intern_text(struct profile *profile, const char *text) {
    return string_table_text(&profile->strings, string_table_intern(&profile->strings, text));
}

uint32_t profile_intern_frame(struct profile *profile, struct frame frame) {
    frame.name = profile_intern_text(profile, frame.name);
    if (!profile->recent_file || strcmp(frame.file, profile->recent_file) != 0)
        profile->recent_file = profile_intern_text(profile, frame.file);
    frame.file = profile->recent_file;
    if (frame.library && !(frame.library = profile_intern_text(profile, frame.library)))
        return NO_ID;
    return frame.name && frame.file ? table_intern(&profile->frames, &frame) : NO_ID;
}

uint32_t profile_find_frame(const struct profile *profile, struct frame frame) {
    frame.name = string_table_text(&profile->strings, string_table_find(&profile->strings, frame.name));
    frame.file = string_table_text(&profile->strings, string_table_find(&profile->strings, frame.file));
    if (frame.library && !(frame.library = string_table_text(
                               &profile->strings, string_table_find(&profile->strings, frame.library))))
        return NO_ID;
    return table_find(&profile->frames, &frame);
}

uint32_t profile_find_stack(const struct profile *profile, uint32_t parent, uint32_t frame) {
    return table_find(&profile->stacks, &(struct stack){.parent = parent, .frame = frame});
}

uint32_t profile_intern_stack(struct profile *profile, uint32_t parent, uint32_t frame) {
    if (parent == NO_ID || frame == NO_ID)
        return NO_ID;
    // A stack that is met again is mostly met in the order of its making, which spares the index's cache
    // misses.
    const struct stack *next = parent + 1 < profile->stacks.count ? profile_stack(profile, parent + 1) : NULL;
    if (next && next->parent == parent && next->frame == frame)
        return parent + 1;
    const struct stack *above = profile_stack(profile, parent);
    struct stack stack = {parent, frame, above->depth + 1, above->depth ? above->outermost : frame};
    uint32_t id = stack.depth <= MAX_STACK_DEPTH ? table_intern(&profile->stacks, &stack) : NO_ID;
    if (id != NO_ID)
        *(struct stack *)table_row(&profile->stacks, id) = stack;
    return id;
}

uint32_t profile_push_frame(struct profile *profile, uint32_t parent, struct frame frame) {
    return parent == NO_ID ? NO_ID
                           : profile_intern_stack(profile, parent, profile_intern_frame(profile, frame));
}

uint32_t profile_push_marker(struct profile *profile, uint32_t parent, const char *marker) {
    return profile_push_frame(profile, parent, (struct frame){marker, "", .kind = FRAME_MARKER});
}

uint32_t profile_other_stack(const struct profile *profile, enum frame_kind leaf) {
    return profile->other_stacks[leaf];
}

uint32_t profile_intern_bucket(struct profile *profile, struct bucket bucket) {
    uint32_t known = profile->buckets.count;
    uint32_t id = table_intern(&profile->buckets, &bucket);
    if (id == NO_ID)
        id = TIMELESS;
    struct bucket *row = table_row(&profile->buckets, id);
    if (id == known || bucket.coverage < row->coverage)
        row->coverage = bucket.coverage;
    return id;
}

uint32_t profile_intern_sampled_bucket(struct profile *profile, struct bucket bucket, int64_t weight) {
    bucket.coverage = weight == 1 ? 1 : 1.0 / (double)weight;
    return profile_intern_bucket(profile, bucket);
}

uint32_t profile_bucket_at(struct profile *profile, int64_t time_ns, int level) {
    int64_t width = BUCKET_NS << level;
    return profile_intern_bucket(profile, (struct bucket){time_ns - time_ns % width, width, 1});
}

struct bucket bucket_for_piece(int64_t time_ns, int64_t length_ns) {
    int64_t width = BUCKET_NS;
    while (length_ns / MAX_PIECES > width)
        width *= 2;
    return (struct bucket){time_ns - time_ns % width, width, 1};
}

struct profile_sizes profile_sizes(const struct profile *profile) {
    struct profile_sizes sizes = {
        profile->frames.count,    profile->stacks.count,  profile->label_sets.count,
        profile->buckets.count,   profile->samples.count, profile->points.count,
        profile->processes.count, profile->gpus.count,    .string_bytes = profile->strings.bytes};
    memcpy(sizes.measures, profile->column_counts, sizeof sizes.measures);
    return sizes;
}

const struct frame *profile_frame(const struct profile *profile, uint32_t id) {
    return table_row(&profile->frames, id);
}

const struct stack *profile_stack(const struct profile *profile, uint32_t id) {
    return table_row(&profile->stacks, id);
}

const struct frame *profile_leaf(const struct profile *profile, uint32_t stack) {
    return profile_frame(profile, profile_stack(profile, stack)->frame);
}

bool profile_stack_is_under(const struct profile *profile, uint32_t stack, const char *marker) {
    const struct frame *outermost = profile_frame(profile, profile_stack(profile, stack)->outermost);
    return frame_is_marker(outermost, marker);
}

const struct bucket *profile_bucket(const struct profile *profile, uint32_t id) {
    return table_row(&profile->buckets, id);
}

void time_span_stretch(struct time_span *span, int64_t start_ns, int64_t end_ns) {
    start_ns -= start_ns % BUCKET_NS;
    end_ns += (BUCKET_NS - end_ns % BUCKET_NS) % BUCKET_NS;
    end_ns = end_ns > start_ns ? end_ns : start_ns + BUCKET_NS;
    span->start_ns = span->end_ns && span->start_ns < start_ns ? span->start_ns : start_ns;
    span->end_ns = span->end_ns > end_ns ? span->end_ns : end_ns;
}

void time_span_add_bucket(struct time_span *span, const struct bucket *bucket) {
    if (bucket->width_ns)
        time_span_stretch(span, bucket->start_ns, bucket->start_ns + bucket->width_ns);
}

static struct time_span span_of_processes(const struct profile *profile) {
    struct time_span span = {0};
    for (uint32_t id = 0; id < profile->processes.count; id++)
        time_span_stretch(&span, profile_process(profile, id)->start_ns,
                          profile_process(profile, id)->end_ns);
    return span;
}

struct time_span profile_span(const struct profile *profile) {
    struct time_span span = span_of_processes(profile);
    for (uint32_t id = TIMELESS + 1; id < profile->buckets.count; id++)
        time_span_add_bucket(&span, profile_bucket(profile, id));
    return span;
}

struct time_span profile_recorded_span(const struct profile *profile) {
    return profile->processes.count ? span_of_processes(profile) : profile_span(profile);
}
