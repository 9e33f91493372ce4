#include "stackmerge/timeline/phases/unsampled.h"

#include "base/rounding.h"
#include "stackmerge/model/coverage.h"
#include "stackmerge/timeline/gpu_use.h"
#include "stackmerge/timeline/idle.h"
#include "stackmerge/timeline/phases/phases.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

// Of one process's time on one GPU, in a bucket with estimates.
struct part {
    uint32_t use, bucket; // the key
    uint32_t labels;      // of its steady busy time, or NO_LABELS if it has none
    double explained_ns;
};

// A bucket's own estimates are rough, so they only divide what the whole lacks.
struct whole {
    double missing_ns, room_ns;
};

struct filler {
    struct profile *profile;
    struct table uses, parts;
    struct whole *wholes; // by use
};

static int explain(struct filler *filler, uint32_t labels, uint32_t bucket, int64_t ns, bool is_busy) {
    uint32_t key[] = {gpu_uses_find(&filler->uses, filler->profile, labels), bucket};
    if (key[0] == NO_ID)
        return 0;
    filler->wholes[key[0]].missing_ns -= (double)ns;
    if (profile_bucket(filler->profile, bucket)->coverage >= 1)
        return 0;
    uint32_t id = table_intern(&filler->parts, key);
    if (id == NO_ID)
        return -ENOMEM;
    struct part *part = table_row(&filler->parts, id);
    part->explained_ns += (double)ns;
    if (is_busy && phase_of(filler->profile, labels) == PHASE_STEADY)
        part->labels = labels;
    return 0;
}

static void leave_out_pause(const struct filler *filler, const struct point *pause) {
    const char *process = profile_label_value(filler->profile, pause->labels, "process");
    for (uint32_t id = 0; id < filler->uses.count; id++)
        if (((const struct gpu_use *)table_row(&filler->uses, id))->process_id == process)
            filler->wholes[id].missing_ns -= (double)pause->value;
}

static int explain_all(struct filler *filler) {
    const struct profile *profile = filler->profile;
    int result = 0;
    for (uint32_t id = 0; id < filler->uses.count; id++)
        filler->wholes[id].missing_ns =
            (double)((const struct gpu_use *)table_row(&filler->uses, id))->span_ns;
    for (uint32_t id = 0; id < profile_sizes(profile).points && result == 0; id++) {
        const struct point *point = profile_point(profile, id);
        if (point->series == SERIES_BUSY)
            result = explain(filler, point->labels, point->bucket, point->value, true);
        else if (point->series == SERIES_PAUSED)
            leave_out_pause(filler, point);
    }
    for (uint32_t id = 0; id < profile_sizes(profile).samples && result == 0; id++) {
        const struct sample *sample = profile_sample(profile, id);
        if (sample->values[METRIC_IDLE] && !idle_is_at_an_end(profile, sample->subject))
            result = explain(filler, sample->labels, sample->bucket, sample->values[METRIC_IDLE], false);
    }
    return result;
}

static double room_in(const struct filler *filler, const struct part *part) {
    double width_ns = (double)profile_bucket(filler->profile, part->bucket)->width_ns;
    return part->labels == NO_LABELS ? 0 : MAX(width_ns - part->explained_ns, 0);
}

static int fill(struct filler *filler, struct frame gap) {
    for (uint32_t id = 0; id < filler->parts.count; id++) {
        const struct part *part = table_row(&filler->parts, id);
        filler->wholes[part->use].room_ns += room_in(filler, part);
    }
    for (uint32_t id = 0; id < filler->parts.count; id++) {
        const struct part *part = table_row(&filler->parts, id);
        struct whole whole = filler->wholes[part->use];
        if (whole.missing_ns <= 0 || room_in(filler, part) <= 0)
            continue;
        uint32_t stack = profile_push_frame(filler->profile, ROOT_STACK, gap);
        int64_t ns = rounded(room_in(filler, part) * MIN(whole.missing_ns / whole.room_ns, 1));
        if (stack == NO_ID ||
            profile_add_sample(filler->profile, &(struct sample){part->bucket, stack, part->labels, stack,
                                                                 .values[METRIC_IDLE] = ns}) == -ENOMEM)
            return -ENOMEM;
    }
    return 0;
}

int unsampled_add(struct profile *profile) {
    const struct frame gap = {IDLE_UNSAMPLED, "", .kind = FRAME_IDLE};
    // An export with phases has it already.
    if (profile_coverage(profile) >= 1 || profile_find_frame(profile, gap) != NO_ID)
        return 0;
    struct filler filler = {.profile = profile};
    table_init(&filler.parts, offsetof(struct part, labels), sizeof(struct part), NO_ID);
    int result = gpu_uses_build(&filler.uses, profile);
    filler.wholes = calloc((size_t)filler.uses.count + 1, sizeof *filler.wholes);
    if (result == 0)
        result = filler.wholes ? explain_all(&filler) : -ENOMEM;
    if (result == 0)
        result = fill(&filler, gap);
    free(filler.wholes);
    table_clear(&filler.parts);
    table_clear(&filler.uses);
    return result;
}
