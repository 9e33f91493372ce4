// A recording's GPUs: their names, the labels of what is counted for them, and the sweeps of their time.
// For the collector thread.
#pragma once

#include "collector/host/devices.h"
#include "collector/launch/events.h"
#include "collector/settings/settings.h"
#include "collector/stacks/labels/label_fit.h"
#include "stackmerge/timeline/sweep.h"

struct gpus;

// Both must outlive it. `start_ns` is the Unix time at which recording began. NULL without memory.
struct gpus *gpus_new(struct profile *profile, const struct settings *settings, int64_t start_ns);
void gpus_free(struct gpus *gpus);
// Asks the driver for their names now, since at exit it may no longer answer.
void gpus_discover(struct gpus *gpus);
// The catalog's label set, with the process's labels and the GPU's. `device` may be NO_DEVICE.
uint32_t gpus_labels(struct gpus *gpus, uint32_t in_catalog, uint32_t device);
// The same, and whether any label found no room.
struct fitted_labels gpus_fit_labels(struct gpus *gpus, uint32_t in_catalog, uint32_t device);
// All zero if they are not known.
struct gpu_specs gpus_specs(const struct gpus *gpus, uint32_t device);
// From now on a label with many values is left out of new sets.
void gpus_spare_samples(struct gpus *gpus);
// `device` is below MAX_GPUS.
void gpus_add_interval(struct gpus *gpus, uint32_t device, const struct interval *interval);
// So far, on average over those that have been used.
int64_t gpus_busy_ns(const struct gpus *gpus);
void gpus_set_gap_costs(struct gpus *gpus, struct gap_costs costs);
// Under a budget: begins an idle gap at that time, as part of that sampling window.
void gpus_begin_gap(struct gpus *gpus, int64_t time_ns, uint16_t window);

// As sweep_open, sweep_advance and sweep_close, for all of them. It begins closed, and does not advance then.
void gpus_open(struct gpus *gpus, int64_t start_ns, uint16_t window);
// Returns whether it counted any time.
bool gpus_advance(struct gpus *gpus, int64_t watermark_ns);
void gpus_close(struct gpus *gpus, int64_t end_ns, uint16_t window);
