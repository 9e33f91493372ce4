#include "collector/sources/host/host_source.h"

#include "base/background_thread.h"
#include "base/hash.h"
#include "collector/host/peek.h"
#include "collector/host/steady_clock.h"
#include "collector/host/warn.h"
#include "collector/launch/thread.h"
#include "collector/stacks/catalog.h"
#include "collector/stacks/id_cache.h"

#include <errno.h>
#include <sys/param.h>

#define PERIOD_NS (8 * MILLISECOND)
#define MAX_PERIOD_NS (10 * SECOND)
// While calls come faster than this, no gap between them is a stall.
#define QUIET_NS (MILLISECOND / 4)

enum {
    CPU_SHARE = 150,       // it takes at most one part in so many of a core
    TICKS_A_CHECK = 32,    // of that
    PARTS_OF_A_STALL = 32, // a long one is sampled less and less often
    KEPT = 2048,
    MAX_STORED_STACKS = 100000,
    STACK_BYTES = 1 << 20,
};

static pthread_t thread;
static bool is_running, has_failed;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static bool stopping;
static struct stack_store store;
static uint32_t generation;
static struct host_sample samples[KEPT];
static uint64_t taken;

static bool renew_store(void) {
    profile_free(store.profile);
    id_cache_clear(&store.frames);
    store.profile = profile_new(&recording_limits);
    generation++;
    taken = 0;
    return store.profile != NULL;
}

static void take_sample(int64_t now_ns) {
    if ((!store.profile || profile_sizes(store.profile).stacks > MAX_STORED_STACKS) && !renew_store())
        return;
    struct host_sample *sample = &samples[taken % KEPT];
    sample->time_ns = now_ns;
    sample->count =
        (uint32_t)capture_runtime()->sample(&store, sample->stacks, (const void *[MAX_SAMPLED_THREADS]){0});
    taken += sample->count > 0;
}

static void *sample_threads(void *unused) {
    (void)unused;
    int64_t period_ns = PERIOD_NS;
    int64_t used_ns = 0;
    int64_t quiet_since_ns = steady_clock_ns();
    int64_t last_ns = quiet_since_ns;
    int64_t next_sample_ns = 0;
    pthread_mutex_lock(&lock);
    for (uint64_t tick = 1; !stopping; tick++) {
        // At random, or it could keep in time with the program's steps.
        struct timespec deadline =
            clock_deadline(period_ns / 2 + (int64_t)(hash_mix(0, tick) % (uint64_t)period_ns));
        while (!stopping && background_thread_wait(&changed, &lock, &deadline))
            continue;
        int64_t now_ns = steady_clock_ns();
        if (threads_have_called_since(last_ns)) {
            quiet_since_ns = now_ns;
            next_sample_ns = 0;
        }
        last_ns = now_ns;
        if (!stopping && now_ns >= next_sample_ns && !threads_have_called_since(now_ns - QUIET_NS)) {
            take_sample(now_ns);
            next_sample_ns = now_ns + MIN((now_ns - quiet_since_ns) / PARTS_OF_A_STALL, MAX_PERIOD_NS);
        }
        if (tick % TICKS_A_CHECK == 0) {
            int64_t before_ns = used_ns;
            used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
            // It slows down at once, and speeds up by halves.
            int64_t needed_ns = (used_ns - before_ns) / TICKS_A_CHECK * CPU_SHARE;
            period_ns = MAX(PERIOD_NS, MAX(needed_ns, (period_ns + needed_ns) / 2));
        }
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

static int start(struct error *error) {
    const struct runtime *runtime = capture_runtime();
    if (is_running || has_failed || !runtime || !runtime->sample)
        return 0;
    has_failed = true;
    if (!hook_is_allowed(HOOK_SAMPLER))
        return 0;
    background_thread_init_condition(&changed);
    stopping = false;
    int result =
        peek(&(bool){false}, &stopping, sizeof stopping)
            ? background_thread_start(&thread, "cuflame-host", STACK_BYTES, sample_threads, NULL, error)
            : error_set(error, -errno, "this system forbids process_vm_readv (%m)");
    is_running = result == 0;
    has_failed = !is_running;
    if (is_running)
        hook_note_on(HOOK_SAMPLER);
    else
        warn_user("stalls will not name the host code that ran: %s", error->text);
    return result;
}

static void stop(void) {
    if (!is_running)
        return;
    pthread_mutex_lock(&lock);
    stopping = true;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    pthread_join(thread, NULL);
    is_running = false;
}

const struct source host_source = {.start = start, .stop = stop};

size_t host_sample_now(struct stack_store *into, uint32_t stacks[MAX_SAMPLED_THREADS],
                       const void *threads[MAX_SAMPLED_THREADS]) {
    const struct runtime *runtime = capture_runtime();
    if (!runtime || !runtime->sample || !hook_is_allowed(HOOK_SAMPLER))
        return 0;
    pthread_mutex_lock(&lock);
    size_t count = runtime->sample(into, stacks, threads);
    pthread_mutex_unlock(&lock);
    return count;
}

void host_samples_visit(struct time_span span, host_visitor *visit, void *context) {
    pthread_mutex_lock(&lock);
    uint64_t first = taken;
    while (first && taken - first < KEPT - 1 && samples[(first - 1) % KEPT].time_ns >= span.start_ns)
        first--;
    for (; first < taken && samples[first % KEPT].time_ns < span.end_ns; first++)
        visit(context, store.profile, generation, &samples[first % KEPT]);
    pthread_mutex_unlock(&lock);
}
