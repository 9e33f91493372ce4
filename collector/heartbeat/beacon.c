#include "collector/heartbeat/beacon.h"

#include "base/background_thread.h"
#include "base/file_thread.h"
#include "base/files.h"
#include "collector/heartbeat/observer.h"
#include "collector/host/slow_path.h"
#include "collector/host/steady_clock.h"
#include "collector/launch/thread.h"
#include "exporters/formats/export.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define PERIOD_NS SECOND
// For a process that has been quiet for a minute, as a notebook's may be for days.
#define SLOW_PERIOD_NS (5 * SECOND)
#define LONG_QUIET_NS (60 * SECOND)
// A thread of ours that is so late has been held up, or the whole process was stopped.
#define LATE_NS (2 * SECOND)
#define MAX_HOLD_WAIT_NS SECOND

enum { BUSY_BEATS = 8 };

struct busy_reading {
    int64_t time_ns, busy_ns;
};

struct beacon {
    const struct settings *settings;
    struct pusher *pusher;
    int64_t start_ns;
    pthread_t thread;
    struct run_mark file;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_stopping;
    struct progress_seen told;
    struct heartbeat *latest;
    int64_t latest_ns, saved_ns, pushed_ns; // Unix time

    // Its own thread's.
    struct progress_seen seen;
    struct observer observer;
    uint32_t launches;
    int64_t progress_ns, due_ns;
    struct busy_reading busy[BUSY_BEATS];
    size_t beats;
    struct file_thread *writer; // a dead disk must not hold up the pushes
    struct bytes content;       // the writer's while it is busy
};

// It is also held while a heartbeat is taken, which needs the locks of the catalog and the symbolizer.
static pthread_mutex_t any_lock = PTHREAD_MUTEX_INITIALIZER;
static struct heartbeat *latest_of_any;

bool beacons_hold(void) {
    int64_t until_ns = clock_ns(CLOCK_REALTIME) + MAX_HOLD_WAIT_NS;
    return pthread_mutex_timedlock(&any_lock, &(struct timespec){until_ns / SECOND, until_ns % SECOND}) == 0;
}

void beacons_release(bool is_child) {
    latest_of_any = is_child ? NULL : latest_of_any;
    pthread_mutex_unlock(&any_lock);
}

static void set_latest_of_any(struct heartbeat *heartbeat) {
    pthread_mutex_lock(&any_lock);
    heartbeat_release(latest_of_any);
    latest_of_any = heartbeat_hold(heartbeat);
    pthread_mutex_unlock(&any_lock);
}

struct heartbeat *beacon_latest_of_any(void) {
    pthread_mutex_lock(&any_lock);
    struct heartbeat *heartbeat = heartbeat_hold(latest_of_any);
    pthread_mutex_unlock(&any_lock);
    return heartbeat;
}

// Records tell when work ends. Where they do not all come, a launch must stand for progress.
static int64_t find_quiet(struct beacon *beacon, int64_t now_ns) {
    const struct progress_seen *seen = &beacon->seen;
    uint32_t launches = threads_count_launches();
    bool has_all_records = seen->mode == MODE_RECORDING && now_ns - seen->time_ns < LATE_NS;
    bool has_launched = launches != beacon->launches && (!has_all_records || !seen->unfinished_count);
    if (has_launched || seen->mode == MODE_PAUSED || now_ns - beacon->due_ns > LATE_NS)
        beacon->progress_ns = now_ns;
    beacon->launches = launches;
    return MAX(now_ns - MAX(beacon->progress_ns, seen->last_ns), 0);
}

// A kernel that has not ended holds up the count of busy time, and is busy itself.
static int64_t find_busy_percent(struct beacon *beacon, int64_t now_ns) {
    const struct progress_seen *seen = &beacon->seen;
    struct busy_reading now = {seen->busy_until_ns, seen->busy_ns};
    int64_t since_ns = now_ns;
    for (size_t i = 0; i < seen->unfinished_count; i++)
        since_ns = MIN(since_ns, seen->unfinished[i].start_ns);
    if (now_ns - since_ns > PERIOD_NS)
        now = (struct busy_reading){now_ns, now.busy_ns + now_ns - MAX(since_ns, now.time_ns)};
    struct busy_reading then = beacon->busy[beacon->beats < BUSY_BEATS ? 0 : beacon->beats % BUSY_BEATS];
    beacon->busy[beacon->beats++ % BUSY_BEATS] = now;
    int64_t ns = then.time_ns ? now.time_ns - then.time_ns : 0;
    return ns > 0 ? MIN(MAX((100 * (now.busy_ns - then.busy_ns) + ns / 2) / ns, 0), 100) : 0;
}

static struct heartbeat *take(struct beacon *beacon, int64_t now_ns) {
    sigset_t signals;
    pthread_mutex_lock(&any_lock);
    slow_path_enter(&signals);
    int64_t quiet_ns = find_quiet(beacon, now_ns);
    struct heartbeat *heartbeat = observer_look(&beacon->observer, beacon->settings, &beacon->seen, now_ns);
    slow_path_leave(&signals);
    pthread_mutex_unlock(&any_lock);
    int64_t period_ns = quiet_ns < LONG_QUIET_NS ? PERIOD_NS : SLOW_PERIOD_NS;
    beacon->due_ns = steady_clock_ns() + period_ns;
    if (!heartbeat)
        return NULL;
    heartbeat->period_ns = MAX(period_ns, beacon->pusher ? beacon->settings->push.period_ns : 0);
    heartbeat->quiet_ns = quiet_ns;
    heartbeat->step_ns = beacon->seen.step_ns;
    heartbeat->usual_pause_ns = beacon->seen.usual_pause_ns;
    heartbeat->busy_percent = find_busy_percent(beacon, now_ns);
    heartbeat->used_bytes = MAX(beacon->seen.used_bytes, 0);
    return heartbeat;
}

// The saves say what is wrong with the folder.
static void write_file(void *argument) {
    struct beacon *beacon = argument;
    (void)file_replace(beacon->file.path, beacon->content.data, beacon->content.size, &(struct error){""});
    free(beacon->content.data);
}

static void send_alone(struct beacon *beacon, struct process process, bool saves, bool pushes) {
    struct profile *profile = profile_new(NULL);
    if (profile && profile_add_process(profile, process) == 0) {
        if (pushes && pusher_add(beacon->pusher, profile, steady_clock_step_ns()) == 0)
            pusher_release(beacon->pusher);
        if (saves &&
            export_render_file(&beacon->content, "", profile, &(struct export_request){.format = EXPORT_JSON},
                               &(struct error){""}) == 0)
            file_thread_begin(beacon->writer, write_file, beacon);
    }
    profile_free(profile);
}

// With the lock, which it gives up meanwhile.
static void beat(struct beacon *beacon) {
    beacon->seen = beacon->told;
    pthread_mutex_unlock(&beacon->lock);
    struct process process = settings_process(beacon->settings);
    int64_t now_ns = process.heartbeat_ns = process.end_ns = steady_clock_ns();
    process.start_ns = beacon->start_ns;
    process.heartbeat = take(beacon, now_ns);
    set_latest_of_any(process.heartbeat);
    pthread_mutex_lock(&beacon->lock);
    heartbeat_release(beacon->latest);
    beacon->latest = process.heartbeat;
    beacon->latest_ns = now_ns;
    // While work goes on, the next save and the next push are about to come.
    bool is_at_work = process.heartbeat && process.heartbeat->quiet_ns < PERIOD_NS;
    bool saves = beacon->writer && !file_thread_is_busy(beacon->writer) &&
                 (!is_at_work || now_ns - beacon->saved_ns > PERIOD_NS / 2 * 3);
    bool pushes =
        beacon->pusher && now_ns - beacon->pushed_ns >
                              beacon->settings->push.period_ns + (is_at_work ? PERIOD_NS : -PERIOD_NS) / 2;
    beacon->pushed_ns = pushes ? now_ns : beacon->pushed_ns;
    pthread_mutex_unlock(&beacon->lock);
    if (process.heartbeat && (saves || pushes))
        send_alone(beacon, process, saves, pushes);
    pthread_mutex_lock(&beacon->lock);
}

static void *keep_beating(void *argument) {
    struct beacon *beacon = argument;
    pthread_mutex_lock(&beacon->lock);
    for (;;) {
        struct timespec deadline = clock_deadline(MAX(beacon->due_ns - steady_clock_ns(), 0));
        // Work that resumes ends a slow period.
        while (!beacon->is_stopping && background_thread_wait(&beacon->changed, &beacon->lock, &deadline) &&
               beacon->told.last_ns == beacon->seen.last_ns)
            continue;
        if (beacon->is_stopping)
            break;
        beat(beacon);
    }
    pthread_mutex_unlock(&beacon->lock);
    return NULL;
}

struct beacon *beacon_new(const struct settings *settings, struct pusher *pusher, int64_t start_ns) {
    pusher = settings->push.is_pyroscope ? NULL : pusher;
    struct beacon *beacon = settings->saves || pusher ? calloc(1, sizeof *beacon) : NULL;
    if (!beacon)
        return NULL;
    struct error ignored;
    beacon->settings = settings;
    beacon->pusher = pusher;
    beacon->start_ns = start_ns;
    beacon->saved_ns = beacon->pushed_ns = beacon->progress_ns = steady_clock_ns();
    beacon->due_ns = beacon->saved_ns + PERIOD_NS / 4;
    beacon->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    background_thread_init_condition(&beacon->changed);
    beacon->file = run_heartbeat_file(settings->folder, settings->process_id);
    beacon->writer = settings->saves ? file_thread_new(&ignored) : NULL;
    if (background_thread_start(&beacon->thread, "cuflame-beacon", OBSERVER_STACK_BYTES, keep_beating, beacon,
                                &ignored) == 0)
        return beacon;
    file_thread_free(beacon->writer);
    free(beacon);
    return NULL;
}

void beacon_stop(struct beacon *beacon) {
    if (!beacon || beacon->is_stopping)
        return;
    pthread_mutex_lock(&beacon->lock);
    beacon->is_stopping = true;
    pthread_cond_broadcast(&beacon->changed);
    pthread_mutex_unlock(&beacon->lock);
    pthread_join(beacon->thread, NULL);
}

void beacon_free(struct beacon *beacon) {
    if (!beacon)
        return;
    beacon_stop(beacon);
    file_thread_free(beacon->writer);
    if (beacon->settings->saves)
        unlink(beacon->file.path);
    set_latest_of_any(NULL);
    observer_free(&beacon->observer);
    heartbeat_release(beacon->latest);
    free(beacon);
}

void beacon_tell(struct beacon *beacon, const struct progress_seen *seen) {
    if (!beacon)
        return;
    pthread_mutex_lock(&beacon->lock);
    if (seen->last_ns != beacon->told.last_ns && beacon->latest && beacon->latest->quiet_ns >= LONG_QUIET_NS)
        pthread_cond_broadcast(&beacon->changed);
    memcpy(&beacon->told, seen,
           offsetof(struct progress_seen, unfinished) + seen->unfinished_count * sizeof *seen->unfinished);
    pthread_mutex_unlock(&beacon->lock);
}

void beacon_attach(struct beacon *beacon, struct process *process, bool is_saved, bool is_pushed) {
    if (!beacon)
        return;
    pthread_mutex_lock(&beacon->lock);
    process->heartbeat = heartbeat_hold(beacon->latest);
    process->heartbeat_ns = beacon->latest_ns;
    beacon->saved_ns = is_saved ? process->end_ns : beacon->saved_ns;
    beacon->pushed_ns = is_pushed ? process->end_ns : beacon->pushed_ns;
    pthread_mutex_unlock(&beacon->lock);
}
