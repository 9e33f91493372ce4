// Reading one file, in whichever format it is.
#pragma once

#include "base/error.h"
#include "stackmerge/model/profile.h"

enum input_depth { INPUT_SOURCES, INPUT_WHOLE }; // only its processes and GPUs, or all of it

// Adds a JSON profile or folded text; "-" is stdin. It adds the heartbeat that lies beside it too. The error
// names the file.
int input_file_read(struct profile *into, enum input_depth depth, const char *path, struct error *error);
