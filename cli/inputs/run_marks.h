// The files by which a run shows in its folder, whether or not any of its processes saves a profile.
#pragma once

#include "exporters/run_folder/run_folder.h"

struct run {
    const char *folder_as_given;
    char folder[PATH_MAX], notes[PATH_MAX];
    char id[RUN_ID_SIZE];
    bool traces, times_mpi, hides_source, is_attached;
};

// Where no folder is named.
const char *run_default_folder(void);
// Makes `folder_as_given`, and marks the run as under way there, and as empty so far.
int run_marks_begin(struct run *run, struct error *error);
// Whether another run is under way in the folder.
bool run_marks_find_other(const struct run *run);
void run_marks_end(const struct run *run, bool has_profiles, bool lacks_some, bool has_failed);

// For a reader. The id of the latest run that has saved no profile, or "".
void run_marks_find_empty(const char *folder, char id[RUN_NAME_SIZE]);
bool run_marks_has(const char *folder, const char *id, const char *suffix);
// Why a run in the profile may lack work, by the marks in that folder or beside that file. NULL if none does.
const char *run_marks_find_shortfall(const char *input, const struct profile *profile);
