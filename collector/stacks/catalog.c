#include "collector/stacks/catalog.h"

#include <errno.h>
#include <pthread.h>

#define SHARED_LIMITS                                                                          \
    .string_bytes = 32 << 20, .frames = 250000, .stacks = MAX_CATALOG_STACKS, .buckets = 4000, \
    .samples = 250000

const struct profile_limits catalog_limits = {SHARED_LIMITS, .label_sets = 16000}; // below LABELS_CUT
// A profile's sets have the process's and the GPU's labels too.
const struct profile_limits recording_limits = {SHARED_LIMITS, .label_sets = 128000};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct profile *catalog;

int catalog_init(void) {
    if (!catalog)
        catalog = profile_new(&catalog_limits);
    return catalog ? 0 : -ENOMEM;
}

struct profile *catalog_lock(void) {
    pthread_mutex_lock(&lock);
    return catalog;
}

void catalog_unlock(void) {
    pthread_mutex_unlock(&lock);
}
