#include "moment.h"

#include "budget/picks.h"
#include "clock.h"
#include "steady_clock.h"

#include <pthread.h>
#include <stdatomic.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_listening;
static struct moment changed; // when it last started or stopped
static int64_t changed_monotonic_ns;

static struct moment now_with_lock(int64_t monotonic_ns) {
    return (struct moment){steady_clock_ns(),
                           changed.recorded_ns + (is_listening ? monotonic_ns - changed_monotonic_ns : 0),
                           picks_share_now().window};
}

struct moment moment_now(void) {
    pthread_mutex_lock(&lock);
    struct moment moment = now_with_lock(clock_ns(CLOCK_MONOTONIC));
    pthread_mutex_unlock(&lock);
    return moment;
}

struct moment moment_listening_since(void) {
    pthread_mutex_lock(&lock);
    struct moment since = is_listening ? changed : (struct moment){0};
    pthread_mutex_unlock(&lock);
    return since;
}

bool moment_is_listening(void) {
    return is_listening;
}

void moment_set_listening(bool listening) {
    pthread_mutex_lock(&lock);
    int64_t monotonic_ns = clock_ns(CLOCK_MONOTONIC);
    changed = now_with_lock(monotonic_ns);
    changed_monotonic_ns = monotonic_ns;
    is_listening = listening;
    pthread_mutex_unlock(&lock);
}
