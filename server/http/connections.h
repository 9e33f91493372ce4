// The limits that libevent's server lacks: on the number of connections, and on the memory that their
// unfinished requests take. It also lets a client finish sending what has been refused, so that it gets the
// answer and not a reset.
#pragma once

#include <event2/http.h>
#include <stdbool.h>

struct connections;

// Raises the process's limit on descriptors. NULL without memory. Free it after `http`.
struct connections *connections_new(struct event_base *base, struct evhttp *http);
void connections_free(struct connections *connections);
// Call these when a request has been read, and just before it is answered.
void connections_begin(struct connections *connections, struct evhttp_request *request);
void connections_end(struct connections *connections, struct evhttp_request *request);
size_t connections_count(const struct connections *connections);
// Whether the answers that clients have yet to read take too much memory for another large one.
bool connections_are_backed_up(const struct connections *connections);
