// Running totals of what was received, for each host and GPU. Any thread may call these.
#pragma once

#include "base/string_table.h"
#include "stackmerge/model/profile.h"

#include <pthread.h>

struct tally_row {
    const char *host, *gpu; // the key; "" where there is none, and for all past the table's limit
    double values[DENSE_METRICS];
};

struct tally {
    pthread_mutex_t lock; // for reading the rest
    struct string_table strings;
    struct table rows;
    struct profile *losses; // with nothing else in it
};

// Returns 0 or -ENOMEM; call tally_free after either.
int tally_init(struct tally *tally);
void tally_free(struct tally *tally);
void tally_add(struct tally *tally, const struct profile *delta);
