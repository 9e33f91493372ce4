#include "collector/join/gpus.h"

#include "collector/join/stalls.h"
#include "collector/stacks/catalog.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    RESERVED_LABEL_SETS = 32000,
    // Each label set multiplies the samples of all stacks, so once those run short there is room for only a
    // few.
    ROOM_IF_SAMPLES_ARE_SHORT = 1000,
};

struct gpu_state {
    struct device_names names;
    struct sweep sweep; // without a profile until the GPU is used
};

struct label_mapping {
    uint32_t in_catalog, device; // the key
    struct fitted_labels in_profile;
};

struct gpus {
    struct profile *profile;
    const struct settings *settings;
    int64_t start_ns, opened_ns;
    int64_t earlier_ns; // recorded before the last pause
    uint16_t opened_window;
    bool is_open, met;
    struct table label_sets;
    struct label_fit fit;
    bool lacks_samples;
    struct gap_costs gap_costs;
    struct idle idle;
    struct stalls stalls;
    struct gpu_state all[MAX_GPUS];
};

struct gpus *gpus_new(struct profile *profile, const struct settings *settings, int64_t start_ns) {
    struct gpus *gpus = calloc(1, sizeof *gpus);
    if (!gpus)
        return NULL;
    gpus->profile = profile;
    gpus->settings = settings;
    gpus->start_ns = gpus->opened_ns = start_ns;
    table_init(&gpus->label_sets, offsetof(struct label_mapping, in_profile), sizeof(struct label_mapping),
               NO_ID);
    idle_init(&gpus->idle, profile);
    gpus->stalls.profile = profile;
    gpus->idle.divide = stalls_divide;
    gpus->idle.divider = &gpus->stalls;
    return gpus;
}

void gpus_free(struct gpus *gpus) {
    if (!gpus)
        return;
    for (size_t i = 0; i < MAX_GPUS; i++)
        sweep_free(&gpus->all[i].sweep);
    table_clear(&gpus->label_sets);
    label_fit_free(&gpus->fit);
    idle_free(&gpus->idle);
    stalls_free(&gpus->stalls);
    free(gpus);
}

void gpus_discover(struct gpus *gpus) {
    for (uint32_t device = 0; device < MAX_GPUS && !gpus->met; device++)
        gpus->all[device].names = devices_names(device);
    gpus->met = true;
}

static struct fitted_labels intern_labels(struct gpus *gpus, uint32_t in_catalog, uint32_t device) {
    const struct settings *settings = gpus->settings;
    struct label labels[2 * MAX_LABELS];
    size_t count = settings_labels(settings, labels);
    count += profile_labels(catalog_lock(), in_catalog, labels + count);
    catalog_unlock();
    size_t optional = count;
    labels[count++] = (struct label){"process", settings->process_id};
    labels[count++] = (struct label){"host", settings->host};
    labels[count++] = (struct label){"pid", settings->pid};
    if (device != NO_DEVICE) {
        gpus_discover(gpus);
        const struct device_names *names = &gpus->all[device].names;
        (void)profile_add_gpu(gpus->profile, (struct gpu){names->uuid, names->name, names->specs});
        labels[count++] = (struct label){"gpu", names->uuid};
    }
    uint32_t left = recording_limits.label_sets + 1 - profile_sizes(gpus->profile).label_sets;
    uint32_t room = left > RESERVED_LABEL_SETS ? ANY_ROOM : left / 2;
    return label_fit_intern(&gpus->fit, gpus->profile, labels, count, count - optional,
                            gpus->lacks_samples ? MIN(room, ROOM_IF_SAMPLES_ARE_SHORT) : room);
}

struct fitted_labels gpus_fit_labels(struct gpus *gpus, uint32_t in_catalog, uint32_t device) {
    uint32_t known = gpus->label_sets.count;
    uint32_t row =
        device < MAX_GPUS || device == NO_DEVICE
            ? table_intern(&gpus->label_sets, &(struct label_mapping){in_catalog, .device = device})
            : NO_ID;
    if (row == NO_ID)
        return (struct fitted_labels){NO_ID, false};
    struct label_mapping *mapping = table_row(&gpus->label_sets, row);
    if (row == known)
        mapping->in_profile = intern_labels(gpus, in_catalog, device);
    return mapping->in_profile;
}

uint32_t gpus_labels(struct gpus *gpus, uint32_t in_catalog, uint32_t device) {
    return gpus_fit_labels(gpus, in_catalog, device).id;
}

struct gpu_specs gpus_specs(const struct gpus *gpus, uint32_t device) {
    return device < MAX_GPUS ? gpus->all[device].names.specs : (struct gpu_specs){0};
}

void gpus_spare_samples(struct gpus *gpus) {
    gpus->lacks_samples = true;
}

void gpus_add_interval(struct gpus *gpus, uint32_t device, const struct interval *interval) {
    struct sweep *sweep = &gpus->all[device].sweep;
    if (!sweep->profile) {
        *sweep = (struct sweep){.profile = gpus->profile,
                                .labels = gpus_labels(gpus, NO_LABELS, device),
                                .origin_ns = gpus->start_ns,
                                .on_gap = idle_charge,
                                .listener = &gpus->idle};
        idle_charge(&gpus->idle,
                    &(struct gap){GAP_START_UP, gpus->start_ns, gpus->start_ns + gpus->earlier_ns, ROOT_STACK,
                                  sweep->labels, ROOT_STACK, NO_ID, false, 1});
        sweep_open(sweep, gpus->opened_ns, gpus->opened_window);
    }
    sweep->gap_costs = gpus->gap_costs;
    sweep_add(sweep, interval);
}

void gpus_set_gap_costs(struct gpus *gpus, struct gap_costs costs) {
    gpus->gap_costs = costs;
}

int64_t gpus_busy_ns(const struct gpus *gpus) {
    int64_t busy_ns = 0;
    int64_t count = 0;
    for (const struct gpu_state *gpu = gpus->all; gpu < gpus->all + MAX_GPUS; gpu++) {
        busy_ns += gpu->sweep.busy_ns;
        count += gpu->sweep.profile != NULL;
    }
    return busy_ns / MAX(count, 1);
}

void gpus_begin_gap(struct gpus *gpus, int64_t time_ns, uint16_t window) {
    for (struct gpu_state *gpu = gpus->all; gpu < gpus->all + MAX_GPUS; gpu++)
        if (gpu->sweep.profile && gpus->is_open && time_ns > gpus->opened_ns)
            sweep_begin_gap(&gpu->sweep, time_ns, window);
}

void gpus_open(struct gpus *gpus, int64_t start_ns, uint16_t window) {
    gpus->opened_window = window;
    gpus->is_open = true;
    gpus->opened_ns = start_ns;
    for (struct gpu_state *gpu = gpus->all; gpu < gpus->all + MAX_GPUS; gpu++)
        if (gpu->sweep.profile)
            sweep_open(&gpu->sweep, start_ns, window);
}

bool gpus_advance(struct gpus *gpus, int64_t watermark_ns) {
    bool counted = false;
    for (struct gpu_state *gpu = gpus->all; gpu < gpus->all + MAX_GPUS && gpus->is_open; gpu++) {
        int64_t before_ns = gpu->sweep.counted_ns;
        if (gpu->sweep.profile)
            sweep_advance(&gpu->sweep, watermark_ns);
        counted = counted || gpu->sweep.counted_ns != before_ns;
    }
    return counted;
}

void gpus_close(struct gpus *gpus, int64_t end_ns, uint16_t window) {
    for (struct gpu_state *gpu = gpus->all; gpu < gpus->all + MAX_GPUS; gpu++)
        if (gpu->sweep.profile)
            sweep_close(&gpu->sweep, gpus->is_open ? end_ns : 0, window);
    gpus->earlier_ns += gpus->is_open && end_ns > gpus->opened_ns ? end_ns - gpus->opened_ns : 0;
    gpus->is_open = false;
}
