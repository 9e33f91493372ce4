#include "collector/launch/links.h"

#include "collector/host/slow_path.h"
#include "collector/stacks/labels/label_sets.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MAX_CALLERS = 256 };

// Not a list through the callers' own stacks: Python may end a daemon thread in the middle of a call.
static struct {
    struct site site;
    bool present;
} callers[MAX_CALLERS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int count, without_place;
static _Atomic uint64_t published; // 0 while there is nobody, or nobody knows who

static uint32_t common_stack(const struct profile *catalog, uint32_t left, uint32_t right) {
    // A stack's id is above its parent's.
    while (left != right) {
        uint32_t *later = left > right ? &left : &right;
        *later = profile_stack(catalog, *later)->parent;
    }
    return left;
}

static struct site in_common(struct site common, int first) {
    sigset_t signals;
    slow_path_enter(&signals);
    for (int place = first + 1; place < MAX_CALLERS; place++) {
        if (!callers[place].present)
            continue;
        common.labels = label_sets_intersect(common.labels, callers[place].site.labels);
        common.stack = common_stack(catalog_lock(), common.stack, callers[place].site.stack);
        catalog_unlock();
    }
    if (without_place)
        common = (struct site){ROOT_STACK, NO_LABELS};
    struct profile *catalog = catalog_lock();
    common.stack = profile_push_marker(catalog, common.stack, MARKER_SEVERAL_CALLERS);
    if (common.stack == NO_ID)
        common.stack = profile_other_stack(catalog, FRAME_MARKER);
    catalog_unlock();
    slow_path_leave(&signals);
    return common;
}

// With the lock held; releases it.
static void publish_and_unlock(void) {
    int first = 0;
    while (count && first < MAX_CALLERS && !callers[first].present)
        first++;
    struct site site = count && first < MAX_CALLERS ? callers[first].site : (struct site){0};
    if (count > 1)
        site = in_common(site, first);
    atomic_store_explicit(&published, site.stack ? (uint64_t)site.stack << 16 | site.labels : 0,
                          memory_order_release);
    pthread_mutex_unlock(&lock);
}

int links_enter(struct site site) {
    pthread_mutex_lock(&lock);
    int place = 0;
    while (place < MAX_CALLERS && callers[place].present)
        place++;
    if (place < MAX_CALLERS) {
        callers[place].site = site;
        callers[place].present = true;
    }
    without_place += place == MAX_CALLERS;
    count++;
    publish_and_unlock();
    return place;
}

void links_leave(int place) {
    pthread_mutex_lock(&lock);
    if (place < MAX_CALLERS)
        callers[place].present = false;
    without_place -= place == MAX_CALLERS;
    count--;
    publish_and_unlock();
}

void links_site(struct site *site) {
    uint64_t word = atomic_load_explicit(&published, memory_order_acquire);
    if (word)
        *site = (struct site){(uint32_t)(word >> 16), (uint16_t)word};
}
