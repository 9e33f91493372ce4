#include "stackmerge/analysis/attribution/mpi_gaps.h"

#include "base/rounding.h"
#include "stackmerge/rules/frame_role.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum {
    MAX_CALLS = 256,         // the stacks that are longest in MPI
    MAX_KINDS_FOR_A_CALL = 8 // what so many kinds of gap cannot hold overlapped the GPU's work
};

// Of two kinds that fit alike, the shorter wins by this share of the difference.
#define SLACK_COST 0.05

// A stack that calls MPI, or a kind of gap.
struct kind {
    uint64_t key;
    double ns;
    uint32_t last_cell; // plus 1
};

// One kind in one place: calls in a process, or gaps on one of its GPUs.
struct cell {
    uint32_t kind, place; // the key
    uint32_t previous;    // of its kind, plus 1
    double ns, count, longest_ns, taken_ns;
};

struct place {
    const char *process, *gpu; // the key
    uint32_t caller;           // for a GPU: its process's place among the calls, or NO_ID
    double left_ns, count;     // of the call that is being fitted
    double rest_ns;            // what a kind of gap would have beyond that
};

struct side {
    struct table kinds, cells, places;
};

struct fitter {
    struct time_uses *uses;
    struct side calls, gaps;
};

static void side_init(struct side *side) {
    table_init(&side->kinds, offsetof(struct kind, ns), sizeof(struct kind), NO_ID);
    table_init(&side->cells, offsetof(struct cell, previous), sizeof(struct cell), NO_ID);
    table_init(&side->places, offsetof(struct place, caller), sizeof(struct place), NO_ID);
}

static void side_free(struct side *side) {
    table_clear(&side->kinds);
    table_clear(&side->cells);
    table_clear(&side->places);
}

static struct place *place_at(const struct side *side, uint32_t id) {
    return table_row(&side->places, id);
}

// For a cell's id plus 1.
static struct cell *linked(const struct side *side, uint32_t link) {
    return link ? table_row(&side->cells, link - 1) : NULL;
}

// NULL without memory.
static struct cell *cell_of(struct fitter *fitter, struct side *side, uint32_t id) {
    const struct profile *profile = fitter->uses->rows->profile;
    const struct sample *sample = profile_sample(profile, id);
    const struct sample_use *use = &fitter->uses->by_sample[id];
    bool is_call = side == &fitter->calls;
    uint64_t kind = is_call ? fitter->uses->repeats.places[sample->subject].shape
                            : (uint64_t)use->gap * TIME_USES + use->use;
    struct place place = {profile_label_value(profile, sample->labels, "process"),
                          .gpu = is_call ? NULL : profile_label_value(profile, sample->labels, "gpu")};
    struct cell key = {table_intern(&side->kinds, &kind), .place = table_intern(&side->places, &place)};
    uint32_t known = side->cells.count;
    uint32_t cell = key.kind == NO_ID || key.place == NO_ID ? NO_ID : table_intern(&side->cells, &key);
    if (cell == known) {
        struct kind *owner = table_row(&side->kinds, key.kind);
        linked(side, cell + 1)->previous = owner->last_cell;
        owner->last_cell = cell + 1;
    }
    return cell == NO_ID ? NULL : linked(side, cell + 1);
}

// A call that does not recur, such as MPI_Init, lies in a gap that counts for nothing.
static bool belongs(const struct fitter *fitter, const struct side *side, uint32_t id) {
    const struct time_uses *uses = fitter->uses;
    const struct profile *profile = uses->rows->profile;
    if (side == &fitter->gaps)
        return uses->by_sample[id].use == USE_IDLE || uses->by_sample[id].use == USE_ONE_OFF;
    return uses->repeats.recurs[id] &&
           frame_is_mpi_call(profile_leaf(profile, profile_sample(profile, id)->subject));
}

static int gather(struct fitter *fitter, struct side *side) {
    const struct profile *profile = fitter->uses->rows->profile;
    for (uint32_t id = 0, count = profile_sizes(profile).samples; id < count; id++) {
        if (!belongs(fitter, side, id))
            continue;
        struct cell *cell = cell_of(fitter, side, id);
        if (!cell)
            return -ENOMEM;
        const struct durations *durations = &profile_sample(profile, id)->durations;
        double ns = (double)fitter->uses->by_sample[id].ns;
        ((struct kind *)table_row(&side->kinds, cell->kind))->ns += ns;
        cell->ns += ns;
        cell->count += (double)durations->count;
        cell->longest_ns =
            (double)durations->max > cell->longest_ns ? (double)durations->max : cell->longest_ns;
    }
    return 0;
}

// Each call lies within one gap, so many short gaps cannot hold a few long calls.
static double room_in(const struct cell *gap, const struct place *place) {
    double free_ns = gap->ns - gap->taken_ns;
    return free_ns < place->count * gap->longest_ns ? free_ns : place->count * gap->longest_ns;
}

// INFINITY if it holds nothing of the call.
static double misfit(const struct side *gaps, const struct kind *kind) {
    bool holds_any = false;
    double sum_ns = 0;
    for (uint32_t id = 0; id < gaps->places.count; id++)
        sum_ns += place_at(gaps, id)->rest_ns = -place_at(gaps, id)->left_ns;
    for (const struct cell *gap = linked(gaps, kind->last_cell); gap; gap = linked(gaps, gap->previous)) {
        struct place *place = place_at(gaps, gap->place);
        double room_ns = room_in(gap, place);
        holds_any = holds_any || (room_ns >= 1 && place->left_ns >= 1);
        place->rest_ns += room_ns;
        sum_ns += room_ns;
    }
    double cost = 0;
    for (uint32_t id = 0; id < gaps->places.count && holds_any; id++) {
        double rest_ns = place_at(gaps, id)->rest_ns;
        cost += fabs(rest_ns - sum_ns / gaps->places.count) + (rest_ns < 0 ? -rest_ns : SLACK_COST * rest_ns);
    }
    return holds_any ? cost : INFINITY;
}

// Returns false if no kind holds any more of the call.
static bool fill_best_kind(const struct side *gaps) {
    uint32_t best = 0;
    double least = INFINITY;
    for (uint32_t id = 0; id < gaps->kinds.count; id++) {
        const struct kind *kind = table_row(&gaps->kinds, id);
        double cost = misfit(gaps, kind);
        best = cost < least ? kind->last_cell : best;
        least = cost < least ? cost : least;
    }
    for (struct cell *gap = linked(gaps, best); gap; gap = linked(gaps, gap->previous)) {
        struct place *place = place_at(gaps, gap->place);
        double ns = room_in(gap, place) < place->left_ns ? room_in(gap, place) : place->left_ns;
        gap->taken_ns += ns;
        place->left_ns -= ns;
    }
    return best;
}

// The call keeps all the GPUs of its process waiting.
static void fit_call(struct fitter *fitter, uint32_t call) {
    for (uint32_t id = 0; id < fitter->gaps.places.count; id++) {
        struct place *place = place_at(&fitter->gaps, id);
        uint32_t found = table_find(&fitter->calls.cells, &(struct cell){call, .place = place->caller});
        const struct cell *cell = found == NO_ID ? &(struct cell){0} : linked(&fitter->calls, found + 1);
        place->left_ns = cell->ns;
        place->count = cell->count;
    }
    for (int i = 0; i < MAX_KINDS_FOR_A_CALL && fill_best_kind(&fitter->gaps); i++)
        continue;
}

// The longest first, since their fit is the surest.
static void fit_calls(struct fitter *fitter) {
    for (uint32_t id = 0; id < fitter->gaps.places.count; id++) {
        struct place *place = place_at(&fitter->gaps, id);
        place->caller = table_find(&fitter->calls.places, &(struct place){.process = place->process});
    }
    const struct table *calls = &fitter->calls.kinds;
    for (uint32_t turn = 0; turn < calls->count && turn < MAX_CALLS; turn++) {
        uint32_t longest = 0;
        for (uint32_t id = 1; id < calls->count; id++)
            if (((struct kind *)table_row(calls, id))->ns > ((struct kind *)table_row(calls, longest))->ns)
                longest = id;
        fit_call(fitter, longest);
        ((struct kind *)table_row(calls, longest))->ns = -1;
    }
}

int mpi_gaps_find(struct time_uses *uses) {
    struct fitter fitter = {.uses = uses};
    side_init(&fitter.calls);
    side_init(&fitter.gaps);
    int result = gather(&fitter, &fitter.calls);
    if (result == 0 && fitter.calls.kinds.count)
        result = gather(&fitter, &fitter.gaps);
    if (result == 0)
        fit_calls(&fitter);
    uint32_t count = result == 0 && fitter.gaps.cells.count ? profile_sizes(uses->rows->profile).samples : 0;
    for (uint32_t id = 0; id < count; id++) {
        const struct cell *gap =
            belongs(&fitter, &fitter.gaps, id) ? cell_of(&fitter, &fitter.gaps, id) : NULL;
        struct sample_use *use = &uses->by_sample[id];
        if (gap && gap->taken_ns > 0)
            use->mpi_ns = part_of(use->ns, gap->taken_ns / gap->ns);
    }
    side_free(&fitter.calls);
    side_free(&fitter.gaps);
    return result;
}
