// What the environment asks of a recording, and who is recording.
#pragma once

#include "run_folder.h"

enum { MAX_LABEL_TEXT = 16384 };

struct settings {
    char folder[PATH_MAX]; // absolute, since the program may change its directory
    char run[64];
    char process_id[128]; // unique over hosts and time, and safe in a file name
    char host[HOST_NAME_MAX + 1];
    char pid[16];
    char command[256];
    struct label labels[MAX_USER_LABELS]; // these point into label_text
    size_t label_count;
    char label_text[MAX_LABEL_TEXT];
};

// `folder` and `run` are set even when it fails.
int settings_read(struct settings *settings, struct error *error);
