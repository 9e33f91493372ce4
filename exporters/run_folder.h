// What `cuflame run` and the processes that it profiles agree on: variables, and the names in a run's folder.
#pragma once

#include "error.h"
#include "profile.h"

#include <limits.h>

#define ENV_OUTPUT "CUFLAME_OUTPUT"
#define ENV_LABEL "CUFLAME_LABEL"
#define ENV_RUN "CUFLAME_RUN"
#define DEFAULT_OUTPUT "cuflame-out"

// A profile is PROFILE_PREFIX + its process's id + PROFILE_SUFFIX.
#define PROFILE_PREFIX "cuflame-"
#define PROFILE_SUFFIX ".json"
#define FOLDED_SUFFIX ".folded"
#define TRACE_SUFFIX ".trace"

enum { RUN_ID_SIZE = 32, MAX_USER_LABELS = 32 };

uint64_t run_random_bits(void);
// The time and random digits, so that ids sort by age and never repeat.
void run_id_make(char id[RUN_ID_SIZE]);

// Returns 0, or -EINVAL for a key that is empty or cuflame's own.
int run_label_check_key(const char *key, struct error *error);
// Reads "KEY=VALUE,KEY=VALUE", in which a backslash keeps the next character as it is. Rewrites `text`, into
// which the labels point. Returns how many there are, or -EINVAL.
int run_labels_parse(char *text, struct label labels[MAX_USER_LABELS], struct error *error);

// While a run lasts, its processes note in a hidden file how their start went, so that `cuflame run` can
// say why nothing was recorded. Without `cuflame run` there is no such file, and notes go nowhere.
void run_notes_path(char path[PATH_MAX], const char *folder, const char *run);
// `failure` is NULL for a start that went well.
void run_notes_add(const char *folder, const char *run, const char *failure);

struct run_notes {
    bool started;      // some process began to record
    bool failed;       // some process could not, or could not save
    char unheard[512]; // a failure that was printed elsewhere than on this process's stderr, or ""
};

struct run_notes run_notes_read(const char *path);
