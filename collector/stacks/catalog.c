#include "catalog.h"

#include <errno.h>
#include <pthread.h>

const struct profile_limits recording_limits = {.string_bytes = 32 << 20,
                                                .frames = 250000,
                                                .stacks = 1000000,
                                                .label_sets = 16000,
                                                .buckets = 4000,
                                                .samples = 250000};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct profile *catalog;

int catalog_init(void) {
    if (!catalog)
        catalog = profile_new(&recording_limits);
    return catalog ? 0 : -ENOMEM;
}

struct profile *catalog_lock(void) {
    pthread_mutex_lock(&lock);
    return catalog;
}

void catalog_unlock(void) {
    pthread_mutex_unlock(&lock);
}
