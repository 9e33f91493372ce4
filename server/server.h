// `cuflame serve`: takes deltas, keeps their history, and answers queries. docs/server.md is its manual.
#pragma once

#include "base/error.h"

#include <stdint.h>

#define SERVER_MIN_DISK_BYTES (INT64_C(32) << 20)

struct server_settings {
    const char *address, *folder;
    const char *token; // "" if there is none
    int64_t disk_bytes;
};

// Says on stderr where it listens, and serves until SIGINT or SIGTERM. It fails only as it starts.
int server_run(const struct server_settings *settings, struct error *error);
