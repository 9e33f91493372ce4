// The socket that the server listens on.
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct listener {
    int socket;
    bool is_loopback;
    char url[96]; // with the port that it got
};

// `address` is HOST:PORT, [HOST]:PORT, :PORT for every address, or PORT on loopback. Any but loopback is
// refused unless it `has_token`.
int listener_open(struct listener *listener, const char *address, bool has_token, struct error *error);
