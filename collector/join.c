#include "join.h"

#include "busy.h"
#include "clock.h"
#include "cupti/api.h"
#include "string_table.h"
#include "symbols/demangle.h"
#include "symbols/naming.h"

#include <stdlib.h>

enum { MAX_GPUS = 64, MAX_NAME_BYTES = 32 << 20 };

// How far a time may lie outside the recording before it is not believed.
#define TIME_SLACK_NS (3600 * SECOND)

struct gpu_state {
    struct device_names names;
    struct busy_sweep busy; // without a profile until the GPU has worked
};

struct leaf {
    uint32_t name, kind; // the key
    uint32_t frame;
};

struct label_mapping {
    uint32_t in_catalog, device; // the key
    uint32_t in_profile;
};

struct join {
    struct profile *profile;
    const struct settings *settings;
    struct naming *naming;
    int64_t start_ns, started_monotonic_ns;
    struct string_table raw_names;
    struct table leaves, label_sets;
    struct gpu_state gpus[MAX_GPUS];
};

struct join *join_new(struct profile *profile, const struct settings *settings, int64_t start_ns) {
    struct join *join = calloc(1, sizeof *join);
    if (!join)
        return NULL;
    join->profile = profile;
    join->settings = settings;
    join->start_ns = start_ns;
    join->started_monotonic_ns = clock_ns(CLOCK_MONOTONIC);
    string_table_init(&join->raw_names, MAX_NAME_BYTES);
    table_init(&join->leaves, offsetof(struct leaf, frame), sizeof(struct leaf), NO_ID);
    table_init(&join->label_sets, offsetof(struct label_mapping, in_profile), sizeof(struct label_mapping),
               NO_ID);
    join->naming = naming_new(profile);
    if (join->naming)
        return join;
    free(join);
    return NULL;
}

void join_free(struct join *join) {
    if (!join)
        return;
    for (size_t i = 0; i < MAX_GPUS; i++)
        busy_sweep_free(&join->gpus[i].busy);
    string_table_clear(&join->raw_names);
    table_clear(&join->leaves);
    table_clear(&join->label_sets);
    naming_free(join->naming);
    free(join);
}

void join_meet_gpus(struct join *join) {
    for (uint32_t device = 0; device < MAX_GPUS; device++)
        join->gpus[device].names = cupti_api_device_names(device);
}

// The launching thread's labels, with the process's and the GPU's.
static uint32_t labels_of(struct join *join, uint32_t in_catalog, uint32_t device) {
    uint32_t known = join->label_sets.count;
    uint32_t row = table_intern(&join->label_sets, &(struct label_mapping){in_catalog, device, 0});
    if (row == NO_ID)
        return NO_ID;
    struct label_mapping *mapping = table_row(&join->label_sets, row);
    if (row < known)
        return mapping->in_profile;
    const struct settings *settings = join->settings;
    struct label labels[4 + MAX_USER_LABELS + MAX_LABELS] = {{"process", settings->process_id},
                                                             {"host", settings->host},
                                                             {"pid", settings->pid},
                                                             {"gpu", join->gpus[device].names.uuid}};
    size_t count = 4;
    for (size_t i = 0; i < settings->label_count; i++)
        labels[count++] = settings->labels[i];
    count += profile_labels(catalog_lock(), in_catalog, labels + count);
    catalog_unlock();
    mapping->in_profile = profile_intern_labels(join->profile, labels, count);
    return mapping->in_profile;
}

static uint32_t leaf_of(struct join *join, const struct operation *operation) {
    struct leaf key = {string_table_intern(&join->raw_names, operation->name), operation->kind, 0};
    uint32_t known = join->leaves.count;
    uint32_t row = key.name == NO_ID ? NO_ID : table_intern(&join->leaves, &key);
    if (row == NO_ID)
        return NO_ID;
    struct leaf *leaf = table_row(&join->leaves, row);
    if (row == known) {
        char *plain = demangle(operation->name, true);
        leaf->frame = profile_intern_frame(
            join->profile, (struct frame){plain ? plain : operation->name, "", 0, operation->kind});
        free(plain);
    }
    return leaf->frame;
}

// When a table is full, the operation keeps its own name under [other] if it can.
static uint32_t stack_of(struct join *join, uint32_t parent, const struct operation *operation) {
    uint32_t leaf = leaf_of(join, operation);
    uint32_t stack = profile_intern_stack(join->profile, parent, leaf);
    if (stack == NO_ID)
        stack = profile_intern_stack(join->profile, profile_other_stack(join->profile, FRAME_MARKER), leaf);
    return stack == NO_ID ? profile_other_stack(join->profile, operation->kind) : stack;
}

static void count_busy(struct join *join, const struct operation *operation) {
    struct gpu_state *gpu = &join->gpus[operation->device];
    if (!gpu->busy.profile) {
        (void)profile_add_gpu(join->profile, (struct gpu){gpu->names.uuid, gpu->names.name});
        gpu->busy = (struct busy_sweep){.profile = join->profile,
                                        .labels = labels_of(join, NO_LABELS, operation->device),
                                        .origin_ns = join->start_ns};
    }
    busy_sweep_add(&gpu->busy, (int64_t)operation->start_ns, (int64_t)operation->end_ns);
}

void join_operation(struct join *join, const struct operation *operation, const struct arrival *arrival) {
    struct profile *profile = join->profile;
    struct launch_site site = arrival->site;
    enum correlation_result found = arrival->found;
    uint64_t duration = operation->end_ns - operation->start_ns;
    if (!operation->start_ns || operation->end_ns < operation->start_ns ||
        duration > (uint64_t)(arrival->monotonic_ns - join->started_monotonic_ns + TIME_SLACK_NS)) {
        (void)profile_add_loss(profile, operation->end_ns ? LOSS_BAD_TIME : LOSS_UNFINISHED, 1);
        return;
    }
    // After a step of the clock the duration still holds, though its place in time does not.
    bool placed = operation->end_ns < (uint64_t)(arrival->now_ns + TIME_SLACK_NS) &&
                  (int64_t)operation->start_ns > join->start_ns - TIME_SLACK_NS;
    bool known_gpu = operation->device < MAX_GPUS;
    uint32_t parent = found == CORRELATION_FOUND
                          ? naming_stack(join->naming, site.stack)
                          : profile_push_marker(profile, ROOT_STACK, MARKER_UNATTRIBUTED);
    struct sample sample = {
        .bucket = profile_bucket_at(profile, placed ? (int64_t)operation->start_ns : arrival->now_ns, 0),
        .stack = stack_of(join, parent, operation),
        .labels = known_gpu ? labels_of(join, site.labels & LABELS_ID, operation->device) : NO_ID,
        .values = {[METRIC_GPU_TIME] = (int64_t)duration,
                   [METRIC_COUNT] = 1,
                   [METRIC_BYTES] = (int64_t)(operation->bytes & INT64_MAX)},
        .durations = durations_of((int64_t)duration)};
    if (profile_add_sample(profile, &sample) < 0) {
        (void)profile_add_loss(profile, LOSS_NO_MEMORY, 1);
        return;
    }
    if ((site.labels & LABELS_CUT) && sample.labels != NO_ID)
        (void)profile_add_loss(profile, LOSS_UNLABELLED, 1);
    if (found == CORRELATION_EXPIRED)
        (void)profile_add_loss(profile, LOSS_EXPIRED, 1);
    if (placed && known_gpu)
        count_busy(join, operation);
    else
        (void)profile_add_loss(profile, LOSS_LATE, 1);
}

bool join_sweep(struct join *join, int64_t watermark_ns) {
    bool counted = false;
    for (size_t i = 0; i < MAX_GPUS; i++) {
        struct busy_sweep *busy = &join->gpus[i].busy;
        int64_t before = busy->swept_ns;
        busy_sweep_advance(busy, watermark_ns);
        counted = counted || busy->swept_ns != before;
    }
    return counted;
}
