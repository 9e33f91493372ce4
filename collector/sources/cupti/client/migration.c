#include "collector/sources/cupti/client/migration.h"

#include "collector/host/warn.h"
#include "collector/sources/cupti/client/api.h"

#include <stdatomic.h>
#include <stdbool.h>

enum watch { UNWANTED, WANTED, WATCHING, REFUSED };

static _Atomic enum watch watch;

static bool move(enum watch from, enum watch to) {
    return atomic_load_explicit(&watch, memory_order_relaxed) == from &&
           atomic_compare_exchange_strong(&watch, &from, to);
}

void migration_want(void) {
    move(UNWANTED, WANTED);
}

void migration_watch_if_wanted(void) {
    if (!move(WANTED, WATCHING))
        return;
    CUpti_ActivityUnifiedMemoryCounterConfig counters[] = {
        {.kind = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD},
        {.kind = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH},
        {.kind = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD}};
    enum { COUNT = sizeof counters / sizeof *counters };
    for (size_t i = 0; i < COUNT; i++) {
        counters[i].scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES;
        counters[i].enable = 1;
    }
    CUptiResult result = cupti.configure_migration(counters, COUNT);
    if (result == CUPTI_SUCCESS)
        result = cupti.enable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
    struct error error;
    if (cupti_api_check(result, "report migrations of unified memory", &error) < 0) {
        watch = REFUSED;
        warn_user("%s", error.text);
    }
}

void migration_watch(void) {
    migration_want();
    migration_watch_if_wanted();
}

void migration_stop(void) {
    if (move(WATCHING, WANTED))
        cupti.disable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
}
