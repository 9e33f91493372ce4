// What `cuflame run` and the processes that it profiles agree on: variables, and the names in a run's folder.
#pragma once

#include "base/error.h"
#include "stackmerge/model/profile.h"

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
// An empty file of PROFILE_PREFIX + a run's id + one of these says that the run has saved no profile, or not
// all, or that its command failed.
#define EMPTY_SUFFIX ".empty"
#define PARTIAL_SUFFIX ".partial"
#define FAILED_SUFFIX ".failed"
// While a process runs, and if it is killed, a hidden file beside its profile has its latest heartbeat. Its
// name is "." + the profile's + this, and it is a profile with no samples.
#define HEARTBEAT_SUFFIX ".heartbeat"
#define NOTES_PREFIX ".run-"

enum { RUN_ID_SIZE = 32, RUN_NAME_SIZE = 64, PROCESS_ID_SIZE = 128, MAX_USER_LABELS = 32 };

// The time and random digits, so that ids sort by age and never repeat.
void run_id_make(char id[RUN_ID_SIZE]);
// When the id that the text begins with was made, in Unix time; 0 if it begins with none.
int64_t run_id_time_ns(const char *id);
// It need not exist.
int run_folder_make_absolute(char whole[PATH_MAX], const char *folder, struct error *error);
// Puts '_' for each character that a file's name should not have.
void run_make_file_name(char *text);
// For the calling process: unique over hosts and time, and safe in a file name. `unique` is from run_id_make.
void run_process_id_make(char id[PROCESS_ID_SIZE], const char *unique);

// Returns 0, or -EINVAL for a key that is empty or cuflame's own.
int run_label_check_key(const char *key, struct error *error);
// Reads "KEY=VALUE,KEY=VALUE", in which a backslash keeps the next character as it is. Rewrites `text`, into
// which the labels point. Returns how many there are, or -EINVAL.
int run_labels_parse(char *text, struct label labels[MAX_USER_LABELS], struct error *error);

struct run_mark {
    char path[PATH_MAX + PROCESS_ID_SIZE + 32];
};

struct run_mark run_mark(const char *folder, const char *run, const char *suffix);
struct run_mark run_heartbeat_file(const char *folder, const char *process_id);

// While a run lasts, its processes note in a hidden file how their start went, so that `cuflame run` can
// say why nothing was recorded. Without `cuflame run` there is no such file, and a failure only marks the run
// as empty.
void run_notes_path(char path[PATH_MAX], const char *folder, const char *run);
// `failure` is NULL for a start that went well.
void run_notes_add(const char *folder, const char *run, const char *failure);

struct run_notes {
    bool started;       // some process began to record
    bool failed;        // some process could not, or could not save
    bool lacks_process; // and has no profile
    bool had_no_room;   // and could not even say so here
    char unheard[512];  // a failure that was printed elsewhere than on this process's stderr, or ""
};

// `saved` has the profiles of the run. Call it once.
struct run_notes run_notes_take(const char *path, const struct profile *saved);
