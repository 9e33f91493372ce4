#include "collector/stacks/labels/thread_labels.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct assignment {
    struct assignment *next;
    pthread_t thread;
    size_t text_size;
    _Alignas(struct context_labels) char labels[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct assignment *assignments;
static _Atomic uint32_t version;
static const struct sized_labels *_Atomic sole_task;

static struct assignment **link_to(pthread_t thread) {
    struct assignment **link = &assignments;
    while (*link && !pthread_equal((*link)->thread, thread))
        link = &(*link)->next;
    return link;
}

void thread_labels_assign(pthread_t thread, const struct context_labels *labels, size_t text_size) {
    size_t size = offsetof(struct context_labels, text) + text_size;
    struct assignment *assignment = labels ? malloc(sizeof *assignment + size) : NULL;
    pthread_mutex_lock(&lock);
    struct assignment **link = link_to(thread);
    struct assignment *old = *link;
    *link = old ? old->next : NULL;
    if (assignment) {
        *assignment = (struct assignment){assignments, thread, text_size};
        memcpy(assignment->labels, labels, size);
        assignments = assignment;
    }
    atomic_fetch_add(&version, 1);
    pthread_mutex_unlock(&lock);
    free(old);
}

uint32_t thread_labels_version(void) {
    return atomic_load_explicit(&version, memory_order_relaxed);
}

void thread_labels_set_sole_task(const struct sized_labels *labels) {
    atomic_store(&sole_task, labels);
}

const struct sized_labels *thread_labels_of_sole_task(void) {
    return atomic_load(&sole_task);
}

uint16_t thread_labels_add(uint16_t base) {
    pthread_mutex_lock(&lock);
    const struct assignment *assignment = *link_to(pthread_self());
    if (assignment)
        base = label_sets_add(base, (const struct context_labels *)assignment->labels, assignment->text_size);
    pthread_mutex_unlock(&lock);
    return base;
}
