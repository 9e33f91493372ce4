// One process's samples on one GPU, in the order of time, and what is found out about them.
#pragma once

#include "stackmerge/timeline/gpu_use.h"
#include "stackmerge/timeline/phases/phases.h"
#include "stackmerge/timeline/phases/stack_places.h"

struct lane_sample {
    const char *process, *gpu;
    int64_t start_ns; // of its bucket
    uint32_t id;
    uint32_t site, unit; // rows, or NO_ID
    enum subject subject;
    bool is_stall;
    enum phase phase;
    // A part of it may be a long stall, of another phase. That has its durations from `long_bin` up.
    enum phase long_phase;
    int long_bin;
    int64_t long_ns;
};

// Of all samples with one shape, or of all recurring GPU work in one unit. Compilation is left out.
struct tally {
    uint64_t key;
    int64_t count, ns, bytes;
    double variance;           // of the count. 0 unless a budget has left launches out
    int64_t margin;            // three standard deviations of the count, once a loop has been looked for
    int64_t first_ns, last_ns; // the starts of buckets
    uint32_t unit;             // of a site
    enum frame_kind kind;      // of a site's subject
    bool is_described, is_stall, is_wait, is_update, in_model, in_optimizer;
    bool in_step; // of a unit
    // How far it ever gets from the pace of the unit that steps are counted by, as a share of the whole run.
    double drift;
    int64_t seen;
    uint32_t shared_buckets; // of its buckets, those in which that unit runs too
    int64_t last_shared_ns;
    int64_t computing_ns; // of a site's time, that in buckets which do more than load or save
};

// Where the steps lie, by the starts of buckets. `warm_ns` is that in which the second begins.
struct loop {
    int64_t steps; // 0 if there are none
    int64_t first_ns, warm_ns, last_ns;
    double margin; // of its steps' time, as a share of that. 0 unless a budget has left launches out
};

struct lane {
    const struct profile *profile;
    const struct stack_place *places;
    struct lane_sample *samples, *end;
    struct gpu_use use;        // all zero if the profile has none
    struct table sites, units; // of struct tally
    struct table ranges;       // the same, for estimates only. They are its process's, and have no GPU
    struct loop loop;
};

// The samples that have a time, lane after lane. A process's samples without a GPU come after its others.
// NULL without memory. The caller frees it.
struct lane_sample *lane_samples_new(const struct profile *profile, size_t *count);
// Takes the lane that begins at `samples`, before `end`. Returns 0 or -ENOMEM; call lane_free after either.
int lane_init(struct lane *lane, const struct profile *profile, const struct stack_place *places,
              const struct table *uses, struct lane_sample *samples, const struct lane_sample *end);
void lane_free(struct lane *lane);

static inline struct tally *lane_site(const struct lane *lane, const struct lane_sample *at) {
    return at->site == NO_ID ? NULL : table_row(&lane->sites, at->site);
}

static inline struct tally *lane_unit(const struct lane *lane, const struct lane_sample *at) {
    return at->unit == NO_ID ? NULL : table_row(&lane->units, at->unit);
}

static inline bool site_recurs(const struct tally *site) {
    return site && site->count >= MIN_REPEATS;
}

static inline bool lane_in_step(const struct lane *lane, const struct lane_sample *at) {
    return at->unit != NO_ID && lane_unit(lane, at)->in_step;
}

static inline const struct sample *lane_values(const struct lane *lane, const struct lane_sample *at) {
    return profile_sample(lane->profile, at->id);
}

static inline int64_t lane_ns(const struct lane *lane, const struct lane_sample *at) {
    return lane_values(lane, at)->values[subject_time(at->subject)];
}
