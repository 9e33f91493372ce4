#include "thread_labels.h"

#include "label_sets.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct gift {
    struct gift *next;
    pthread_t thread;
    size_t text_size;
    _Alignas(struct context_labels) char labels[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gift *gifts;
static _Atomic uint32_t version;

static struct gift **link_to(pthread_t thread) {
    struct gift **link = &gifts;
    while (*link && !pthread_equal((*link)->thread, thread))
        link = &(*link)->next;
    return link;
}

void thread_labels_give(pthread_t thread, const struct context_labels *labels, size_t text_size) {
    size_t size = offsetof(struct context_labels, text) + text_size;
    struct gift *gift = labels ? malloc(sizeof *gift + size) : NULL;
    pthread_mutex_lock(&lock);
    struct gift **link = link_to(thread);
    struct gift *old = *link;
    *link = old ? old->next : NULL;
    if (gift) {
        *gift = (struct gift){gifts, thread, text_size};
        memcpy(gift->labels, labels, size);
        gifts = gift;
    }
    atomic_fetch_add(&version, 1);
    pthread_mutex_unlock(&lock);
    free(old);
}

uint32_t thread_labels_version(void) {
    return atomic_load_explicit(&version, memory_order_relaxed);
}

uint16_t thread_labels_add(uint16_t base) {
    pthread_mutex_lock(&lock);
    const struct gift *gift = *link_to(pthread_self());
    if (gift)
        base = label_sets_add(base, (const struct context_labels *)gift->labels, gift->text_size);
    pthread_mutex_unlock(&lock);
    return base;
}
