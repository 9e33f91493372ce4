// A delta as requests to Grafana Pyroscope's ingest API. docs/pyroscope.md has the mapping.
#pragma once

#include "base/string_table.h"
#include "exporters/push/http_client.h"
#include "stackmerge/model/profile.h"

// What a sender remembers from delta to delta.
struct pyroscope {
    const char *application;
    int64_t until_s;            // where the last request's time ended
    struct string_table series; // that have been sent
    struct string_table dropped_keys;
    bool is_full; // it has no room for more series, so it gets no more tags
};

struct pyroscope_request {
    struct http_request message; // its query is from pyroscope_address
    const char *suffix;
    char *tags;
    bool is_estimated;
    int64_t from_s, until_s;
};

// All zero is empty.
struct pyroscope_requests {
    struct pyroscope_request *all;
    size_t count;
};

void pyroscope_init(struct pyroscope *pyroscope, const char *application);
void pyroscope_free(struct pyroscope *pyroscope);
// Makes a request for each metric and set of labels, or several where it is large. Returns 0 or -ENOMEM; call
// pyroscope_requests_free after either.
int pyroscope_write(struct pyroscope *pyroscope, const struct profile *delta,
                    struct pyroscope_requests *requests);
// Before each attempt, since Pyroscope refuses what is too old by then. False without memory.
bool pyroscope_address(struct pyroscope *pyroscope, struct pyroscope_request *request);
// After each attempt.
void pyroscope_note_reply(struct pyroscope *pyroscope, const struct http_reply *reply);
void pyroscope_requests_free(struct pyroscope_requests *requests);
