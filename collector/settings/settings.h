// What the environment asks of a recording, and who is recording.
#pragma once

#include "collector/settings/placement.h"
#include "exporters/push/target.h"
#include "exporters/run_folder/run_folder.h"

enum { MAX_LABEL_TEXT = 16384 };

// Values that override the environment's variables. NULL leaves a variable in force.
struct settings_overrides {
    const char *output, *push, *budget, *counters;
};

struct settings {
    bool keeps;  // the whole profile, for whoever ends the recording
    bool saves;  // that profile, in `folder`
    bool pushes; // deltas, to `push`
    // It leaves the driver and CUPTI alone for now: CUPTI could start the driver, before the program has
    // chosen its GPU.
    bool awaits_cuda;
    bool reads_counters;
    struct push_target push;
    double budget;         // a share of the time; 0 for none
    int64_t trace_limit;   // of the trace that is saved too, in bytes; 0 for none
    char folder[PATH_MAX]; // absolute, since the program may change its directory
    char run[RUN_NAME_SIZE];
    char process_id[PROCESS_ID_SIZE];
    char host[HOST_NAME_MAX + 1];
    char pid[16];
    char command[256];
    struct placement placement;
    struct label labels[MAX_USER_LABELS]; // these point into label_text
    size_t label_count;
    char label_text[MAX_LABEL_TEXT];
};

// For a recording that is only kept. `labels` add to the environment's; it may be NULL.
int settings_read(struct settings *settings, const char *labels, struct error *error);
// For one that is saved too, and pushed if that is asked for. A variable that is wrong about pushing or
// tracing costs a warning, and only that; an override that is wrong gives -EDESTADDRREQ. A wrong budget is a
// failure: to record everything instead could slow the job. `folder` and `run` are set even when it fails.
int settings_read_main(struct settings *settings, const struct settings_overrides *overrides,
                       struct error *error);
// Turns the settings of settings_read into those of a recording that is only pushed.
int settings_push_only(struct settings *settings, const char *url, const char *period, struct error *error);
// NULL stands for the variable. Counters that are wrong, or go with a budget, cost a warning.
int settings_read_detail(struct settings *settings, const char *budget, const char *counters,
                         struct error *error);
// The launcher's and then the user's, which hold where both have a key. Returns how many.
size_t settings_labels(const struct settings *settings, struct label labels[MAX_LABELS]);
// Its row, with neither times nor a heartbeat. It points into the settings.
struct process settings_process(const struct settings *settings);
void settings_copy(struct settings *into, const struct settings *from);
