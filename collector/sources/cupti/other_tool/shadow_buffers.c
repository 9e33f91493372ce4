#include "collector/sources/cupti/other_tool/shadow_buffers.h"

#include "collector/sources/cupti/client/api.h"
#include "collector/sources/cupti/client/quarantine.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct shadow {
    struct shadow *next;
    uint8_t *ours, *its;
    size_t size;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct shadow *newest;

uint8_t *shadow_buffers_wrap(uint8_t *data, size_t size) {
    struct shadow *shadow = malloc(sizeof *shadow);
    uint8_t *ours = shadow && data ? calloc(1, size) : NULL;
    if (!ours) {
        free(shadow);
        return data;
    }
    pthread_mutex_lock(&lock);
    *shadow = (struct shadow){newest, ours, data, size};
    newest = shadow;
    pthread_mutex_unlock(&lock);
    return ours;
}

uint8_t *shadow_buffers_unwrap(uint8_t *data, size_t used) {
    pthread_mutex_lock(&lock);
    struct shadow **link = &newest;
    while (*link && (*link)->ours != data)
        link = &(*link)->next;
    struct shadow *shadow = *link;
    if (shadow)
        *link = shadow->next;
    pthread_mutex_unlock(&lock);
    if (!shadow)
        return data;
    uint8_t *its = memcpy(shadow->its, data, used);
    if (cupti_api_is_forcing_flush())
        quarantine_add(data, shadow->size, free);
    else
        free(data);
    free(shadow);
    return its;
}
