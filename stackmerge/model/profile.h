// The profile: frames, a tree of stacks, label sets, time buckets, and the values counted under them.
//
// A profile copies every string it is given, and the strings it hands out live as long as it does. Pointers
// to its structs last until it next changes. Ids count up from 0; a stack's id is above its parent's.
// A function that returns an id returns NO_ID when its table is full or memory has run out, and NO_ID as an
// argument gives NO_ID again, so a chain of calls needs one check. Not thread-safe.
#pragma once

#include "base/clock.h"
#include "base/decimal.h"
#include "base/table.h"
#include "stackmerge/model/durations.h"
#include "stackmerge/model/measures.h"

#include <string.h>

#define MARKER_OTHER "[other]"
#define MARKER_UNATTRIBUTED "[unattributed]"
#define MARKER_TRUNCATED "[truncated]"
#define MARKER_CAPTURED "[captured at]"
#define MARKER_FORWARD "[forward at]"
#define MARKER_RECOMPUTED "[recomputed]"
#define MARKER_COMPILED "[compiled from]"
#define MARKER_MESSAGE "[message]"
#define MARKER_MIGRATION "[unified memory]"
#define MARKER_HOST "[on the host]"
#define MARKER_UNFINISHED "[not ended yet]"
#define MARKER_SPILL "[spill]"
#define MARKER_TRANSFER "[transfer]"
#define MARKER_BETWEEN_TASKS "[between tasks]"
#define MARKER_UNRECORDED_MEMORY "[allocated while not recording]"
#define MARKER_UNTRACKED_MEMORY "[too many allocations to follow]"
#define MARKER_SMALL_MEMORY "[small allocations]"
#define JULIA_CLOSURE "closure"
#define OTHER_RANGES "[other ranges]"
#define MARKER_SEVERAL_CALLERS "[one of several backward calls]"

enum {
    ROOT_STACK = 0, // the empty stack
    NO_LABELS = 0,  // the empty label set
    TIMELESS = 0,   // the bucket for values that have no time
    MAX_STACK_DEPTH = 16384,
    MAX_LABELS = 96,
    MAX_BUCKET_LEVEL = 34,
};

// Buckets are BUCKET_NS << level wide and start at a multiple of their width in Unix time, so any two,
// from any two processes, are either nested or apart.
#define BUCKET_NS INT64_C(250000000)
_Static_assert(LATEST_NS == BUCKET_NS << MAX_BUCKET_LEVEL,
               "any bucket that starts before it ends before 2^63 ns");

struct profile_limits {
    size_t string_bytes;
    uint32_t frames, stacks, label_sets, buckets, samples;
};

struct frame {
    const char *name;
    const char *file; // its source file, or else its library; "" if there is none
    uint32_t line;    // 0 if there is none
    enum frame_kind kind;
    const char *library; // only for a native frame that has a source file; else NULL
};

static inline const char *frame_library(const struct frame *frame) {
    return frame->library ? frame->library : frame->file;
}

// Whether it is a line of a function, in any language.
static inline bool frame_is_line(const struct frame *frame) {
    return frame_kind_is_runtime(frame->kind) || (frame->kind == FRAME_NATIVE && frame->library);
}

static inline bool frame_is_marker(const struct frame *frame, const char *marker) {
    return frame->kind == FRAME_MARKER && strcmp(frame->name, marker) == 0;
}

struct stack {
    uint32_t parent, frame;
    uint32_t depth;
    uint32_t outermost; // its first frame
};

struct label {
    const char *key, *value;
};

struct bucket {
    int64_t start_ns, width_ns;
    double coverage; // the least share of its launches that was recorded; merging keeps the lowest
};

struct sparse_value {
    uint32_t metric;
    int places; // as a measure's. In a profile's own samples they are the metric's
    int64_t value;
};

// Its values are the stack's own, without its children's.
struct sample {
    uint32_t bucket, stack, labels;
    // What it is about: its stack, cut after the kernel, copy, call, range or gap. Frames below that only add
    // detail. Adding a sample with 0 here takes the innermost frame that fits its values.
    uint32_t subject;
    int64_t values[DENSE_METRICS];
    struct durations durations;
    struct sparse_value *sparse; // of the other metrics, each at most once
    size_t sparse_count;
};

// One operation, call, gap or range, which counts `weight` times. Its stack is its subject.
struct timing {
    uint32_t bucket, stack, labels;
    enum subject subject;
    int64_t ns, bytes, weight;
    uint32_t detail; // unless it is 0, the sample's stack: `stack` with frames below
};

// A value that does not add up over stacks. Its labels name the process and the GPU.
struct point {
    uint32_t series;
    uint32_t bucket, labels;
    uint32_t state; // 0 but in SERIES_STATES
    int64_t value;
};

// Why a process reports no more. Of two, the higher holds.
enum ending {
    ENDING_NONE,      // it runs, or was killed
    ENDING_CANCELLED, // by a signal that asks it to end, as its launcher has seen
    ENDING_DONE,
    ENDING_FAILED,   // it has exited with an error
    ENDING_DETACHED, // `cuflame attach` has let it go
    ENDINGS
};

extern const char *const ending_names[ENDINGS];

// One recording in one process. Samples and points refer to it by the label "process".
struct process {
    const char *id;
    const char *run, *host, *command;
    int64_t pid;
    int64_t start_ns, end_ns; // Unix time
    int64_t recorded_ns;      // adds up when profiles merge
    bool complete;            // it made its last save
    const char *hooks;        // the names of those that were on, with commas between; or NULL
    const char *sources;      // a line "CHECKSUM PATH" for each of the user's source files; or NULL
    // Of two, the later holds. A process that is complete has one only if it failed after a time without
    // progress.
    struct heartbeat *heartbeat; // may be NULL
    int64_t heartbeat_ns;        // Unix time
    enum ending ending;          // unlike `complete`, a live reader leaves it as it is
};

// Unix time.
static inline int64_t process_last_heard_ns(const struct process *process) {
    return process->heartbeat ? process->heartbeat_ns : process->end_ns;
}

// As the driver states them. All zero where they are not known.
struct gpu_specs {
    int64_t capability; // 90 for 9.0
    int64_t multiprocessors, clock_khz;
    int64_t bandwidth; // of its memory, in bytes a second
    int64_t memory;    // in bytes
};

// Samples and points refer to a GPU by the label "gpu", which holds its UUID.
struct gpu {
    const char *uuid, *name;
    struct gpu_specs specs;
};

struct profile;

// `limits` NULL means far above any real use. Returns NULL without memory.
struct profile *profile_new(const struct profile_limits *limits);
void profile_free(struct profile *profile);

uint32_t profile_intern_frame(struct profile *profile, struct frame frame);
// These two give NO_ID if it is not there.
uint32_t profile_find_frame(const struct profile *profile, struct frame frame);
uint32_t profile_find_stack(const struct profile *profile, uint32_t parent, uint32_t frame);
uint32_t profile_intern_stack(struct profile *profile, uint32_t parent, uint32_t frame);
// Interns the frame, then the stack that ends in it.
uint32_t profile_push_frame(struct profile *profile, uint32_t parent, struct frame frame);
uint32_t profile_push_marker(struct profile *profile, uint32_t parent, const char *marker);
// The order of the labels does not matter. Of two with one key, the later holds.
uint32_t profile_intern_labels(struct profile *profile, const struct label *labels, size_t count);
// The same, but adds nothing: NO_ID if there is no such set.
uint32_t profile_find_labels(struct profile *profile, const struct label *labels, size_t count);
// Never NO_ID: a bucket that finds no room is TIMELESS.
uint32_t profile_intern_bucket(struct profile *profile, struct bucket bucket);
// The same for a bucket in which one launch in `weight` was recorded.
uint32_t profile_intern_sampled_bucket(struct profile *profile, struct bucket bucket, int64_t weight);
uint32_t profile_bucket_at(struct profile *profile, int64_t time_ns, int level);
// The bucket for the part at `time_ns` of something that lasts `length_ns`: wider if it would take very many.
struct bucket bucket_for_piece(int64_t time_ns, int64_t length_ns);
// The stack under [other] that stands for all that ended in a `leaf` frame and found no room.
uint32_t profile_other_stack(const struct profile *profile, enum frame_kind leaf);

// Finds or adds a measure by its name, and lists it even while it has no value. Where that name has another
// unit or merge rule, they become part of the name. Its places are left out.
uint32_t profile_intern_measure(struct profile *profile, enum measure_kind kind, struct measure measure);
// NO_ID if there is none.
uint32_t profile_find_measure(const struct profile *profile, enum measure_kind kind, const char *name);

// Adds to the sample with the same bucket, stack, labels and subject. Labels of NO_ID cost the sample its
// labels; a full sample table moves it to [other]. A sparse value may change its metric's places, and so all
// its values, which are rounded if their sum needs the room. Values, points and losses of the measure NO_ID
// count as LOSS_UNMERGED. Returns 0, or -ENOMEM or -EOVERFLOW with nothing added.
int profile_add_sample(struct profile *profile, const struct sample *sample);
// The same, without the work for the metrics that it does not have.
int profile_add_timing(struct profile *profile, const struct timing *timing);
// Notes that the sample has had one thing added `weight` times. profile_add_timing does that itself.
void profile_add_draw(struct profile *profile, const struct sample *sample, int64_t weight);
// These return 0, -ENOMEM or -EOVERFLOW too.
int profile_add_point(struct profile *profile, struct point point);
int profile_add_loss(struct profile *profile, uint32_t loss, int64_t count);
int profile_add_process(struct profile *profile, struct process process);
// Whatever its time. `heartbeat` may be NULL, and `id` that of no process here.
void profile_set_heartbeat(struct profile *profile, const char *id, struct heartbeat *heartbeat,
                           int64_t time_ns);
// Takes back that it is complete.
void profile_reopen_process(struct profile *profile, const char *id);
int profile_add_gpu(struct profile *profile, struct gpu gpu);
// `id` may be NULL, or that of no process here.
void profile_mark_complete(struct profile *profile, const char *id);

// Whether their values can be added without overflow. METRIC_ALLOC never stands in the way: a large job's
// pools hand out 2^63 bytes within days, and later values then count as LOSS_UNMERGED.
bool profile_can_take(const struct profile *into, const struct profile *from);
// Adds all of `from` to `into`. If their values would overflow it adds none; after -ENOMEM, a part.
int profile_merge(struct profile *into, const struct profile *from);
// The same for a profile from another clock. `shift_ns`, below LATEST_NS either way, is added to its times.
int profile_merge_shifted(struct profile *into, const struct profile *from, int64_t shift_ns);
int profile_merge_losses(struct profile *into, const struct profile *from);
// Empties the samples, points, buckets, losses and processes. All other ids stay good.
void profile_reset(struct profile *profile);

enum coarsening {
    COARSEN_BY_AGE, // the older a time, the wider its bucket: for what is watched as it happens
    COARSEN_EVENLY, // all times alike: for a run that is read as a whole
};

// Joins buckets until none overlap and at most `max_buckets` >= 2 are left. Totals stay as they are, and so
// do all ids but those of buckets, samples and points. After a failure, more buckets may be left, and may
// overlap.
int profile_coarsen(struct profile *profile, uint32_t max_buckets, enum coarsening how);
// It goes on halving `max_buckets`, down to `min_buckets`, until about `samples` would be left.
struct coarsening_goal {
    uint32_t max_buckets, min_buckets, samples;
};

int profile_coarsen_to_fit(struct profile *profile, struct coarsening_goal goal, enum coarsening how);

struct profile_sizes {
    uint32_t frames, stacks, label_sets, buckets, samples, points, processes, gpus;
    uint32_t measures[MEASURE_KINDS];
    size_t string_bytes;
};

struct profile_sizes profile_sizes(const struct profile *profile);
// Only for speed: makes room for so many frames, stacks and samples in all, if there is memory.
void profile_reserve(struct profile *profile, struct profile_sizes sizes);
const struct frame *profile_frame(const struct profile *profile, uint32_t id);
const struct stack *profile_stack(const struct profile *profile, uint32_t id);
// The frame that a stack ends in. ROOT_STACK has a nameless marker.
const struct frame *profile_leaf(const struct profile *profile, uint32_t stack);
enum subject profile_subject(const struct profile *profile, const struct sample *sample);
// The subject that a sample with 0 there would get.
uint32_t profile_infer_subject(const struct profile *profile, const struct sample *sample);
// NULL where it has no value of that sparse metric.
const struct sparse_value *sample_find_value(const struct sample *sample, uint32_t metric);
// Of any metric, or 0.
int64_t sample_value(const struct sample *sample, uint32_t metric);
// Whether it changes any level.
bool sample_has_level(const struct sample *sample);
// A copy with only its levels, or with all but those. Its sparse values are in `room`.
struct sample sample_split_levels(const struct sample *sample, bool levels,
                                  struct sparse_value room[MAX_MEASURES]);
// Adds its values to the sums of the first `count` metrics.
void sample_add_values(const struct sample *sample, int64_t *sums, size_t count);
const struct measure *profile_measure(const struct profile *profile, enum measure_kind kind, uint32_t id);
// The figure that a value of the metric stands for. It must not be negative.
struct decimal profile_figure(const struct profile *profile, enum metric metric, int64_t value);
// Whether the stack's outermost frame is this marker.
bool profile_stack_is_under(const struct profile *profile, uint32_t stack, const char *marker);
// Fills `labels`, sorted by key, and returns how many there are.
size_t profile_labels(const struct profile *profile, uint32_t id, struct label labels[MAX_LABELS]);
// NULL if the set has no such key.
const char *profile_label_value(const struct profile *profile, uint32_t id, const char *key);
const struct bucket *profile_bucket(const struct profile *profile, uint32_t id);
const struct sample *profile_sample(const struct profile *profile, uint32_t id);
const struct point *profile_point(const struct profile *profile, uint32_t id);
const struct process *profile_process(const struct profile *profile, uint32_t id);
const struct gpu *profile_gpu(const struct profile *profile, uint32_t id);
// By id and by UUID, which may be NULL. NULL if there is none.
const struct process *profile_find_process(const struct profile *profile, const char *id);
const struct gpu *profile_find_gpu(const struct profile *profile, const char *uuid);

struct time_span {
    int64_t start_ns, end_ns;
};

// Widens it, to whole buckets of the narrowest kind. All zero is the empty span.
void time_span_stretch(struct time_span *span, int64_t start_ns, int64_t end_ns);
// TIMELESS adds nothing.
void time_span_add_bucket(struct time_span *span, const struct bucket *bucket);
// The Unix time that its processes and buckets cover, in whole buckets of the narrowest kind. Zero if none.
struct time_span profile_span(const struct profile *profile);
// The same for its processes alone, if it has any, since a wide bucket reaches beyond them. Users count time
// by this.
struct time_span profile_recorded_span(const struct profile *profile);
int64_t profile_loss(const struct profile *profile, uint32_t loss);
// For one that adds up, and is never negative.
int64_t profile_series_total(const struct profile *profile, enum series_kind series);
// The time that was left out while recording was paused, added up over the processes.
int64_t profile_paused_ns(const struct profile *profile);
// The operations that the losses keep out of the samples.
int64_t profile_dropped(const struct profile *profile);
// Whether it is listed, or any sample has a value other than 0 for it.
bool profile_has_metric(const struct profile *profile, enum metric metric);
// Whether it has the metric, and that adds up to a flame graph.
bool profile_can_draw(const struct profile *profile, enum metric metric);
// Whether it has both folded counts, whose unit is unknown, and something that was recorded.
bool profile_mixes_folded_counts(const struct profile *profile);
// False if it holds only the GPU's work, with no host calls and no gaps.
bool profile_has_calls_or_gaps(const struct profile *profile);
// The sum over all samples, for a metric that is never negative.
int64_t profile_total(const struct profile *profile, enum metric metric);
// Whether its times can be added to each other without overflow. No recording comes near that.
bool profile_times_can_be_added(const struct profile *profile);
// The largest of its sums: of a metric, a series, the counts of durations, or the losses.
int64_t profile_largest_total(const struct profile *profile);
