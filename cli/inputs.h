// From what the user named to one profile.
#pragma once

#include "error.h"
#include "profile.h"

#define INPUTS_HELP \
    "An INPUT is a run's folder, a saved profile, a folded file, or - for stdin.\nSeveral are merged.\n"

// Merges them all. Returns NULL after printing why it could not.
struct profile *inputs_load(char *const *paths, size_t count);

enum input_depth { INPUT_SOURCES, INPUT_WHOLE }; // only its processes and GPUs, or all of it

// Adds a JSON profile or folded text; "-" is stdin. The error names the file.
int inputs_read_file(struct profile *into, enum input_depth depth, const char *path, struct error *error);
