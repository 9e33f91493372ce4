// A delta as requests to Grafana Pyroscope's ingest API. docs/pyroscope.md has the mapping.
#pragma once

#include "post.h"
#include "profile.h"

// All zero is empty. It owns the letters' queries and bodies.
struct letters {
    struct letter *all;
    size_t count;
};

// A letter for each metric and set of labels. `*until_s` is where the last delta's time ended, and is moved
// on. Returns 0 or -ENOMEM; call letters_free after either.
int pyroscope_write(struct letters *letters, const struct profile *delta, const char *application,
                    int64_t *until_s);
void letters_free(struct letters *letters);
