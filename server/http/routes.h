// Answers each request, or hands it to a thread. It all runs in the event loop.
#pragma once

#include "server/http/connections.h"
#include "server/workers/state.h"

struct routes {
    struct state *state;
    struct connections *connections;
    const char *token; // "" if there is none
    uint64_t nonce;    // tells this start's ETags from another's
};

// libevent's callback, with the routes as its argument.
void routes_handle(struct evhttp_request *request, void *routes);
// Sends the answers that the threads have left.
void routes_send_answered(struct routes *routes);
