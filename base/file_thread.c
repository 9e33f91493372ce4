#include "base/file_thread.h"

#include "base/background_thread.h"
#include "base/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

// close_range and its CLOSE_RANGE_UNSHARE, which older headers lack. Containers allow it, unlike unshare.
enum { CLOSE_RANGE_CALL = 436, UNSHARE_FIRST = 2, STACK_BYTES = 1 << 20 };

struct file_thread {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    void (*job)(void *); // NULL while it is idle
    void *argument;
    bool ends, is_apart;
};

// Holds the file thread that a thread keeps, or that it is.
static pthread_key_t key;
static atomic_bool is_required;

// Before Linux 5.9 the new table begins as a copy.
static bool leave_shared_table(void) {
    if (syscall(CLOSE_RANGE_CALL, 0U, ~0U, UNSHARE_FIRST) == 0)
        return true;
    if (unshare(CLONE_FILES) < 0)
        return false;
    DIR *copies = opendir("/proc/thread-self/fd");
    if (!copies)
        return false;
    for (const struct dirent *copy; (copy = readdir(copies));)
        if (*copy->d_name != '.' && strtol(copy->d_name, NULL, 10) != dirfd(copies))
            close((int)strtol(copy->d_name, NULL, 10));
    return closedir(copies) == 0;
}

static void *serve(void *argument) {
    struct file_thread *thread = argument;
    if (is_required)
        pthread_setspecific(key, thread);
    // Otherwise a library's message to stderr could go into a file or socket that has reused descriptor 2.
    thread->is_apart = leave_shared_table();
    if (thread->is_apart)
        for (int number = 0; number <= STDERR_FILENO; number++)
            open("/dev/null", O_RDWR | O_CLOEXEC);
    pthread_mutex_lock(&thread->lock);
    while (thread->job || !thread->ends) {
        if (!thread->job) {
            pthread_cond_wait(&thread->changed, &thread->lock);
            continue;
        }
        pthread_mutex_unlock(&thread->lock);
        thread->job(thread->argument);
        pthread_mutex_lock(&thread->lock);
        thread->job = NULL;
        pthread_cond_broadcast(&thread->changed);
    }
    pthread_mutex_unlock(&thread->lock);
    return NULL;
}

struct file_thread *file_thread_new(struct error *error) {
    struct file_thread *thread = malloc(sizeof *thread);
    if (!thread) {
        error_from_code(error, -ENOMEM);
        return NULL;
    }
    *thread = (struct file_thread){.lock = PTHREAD_MUTEX_INITIALIZER};
    background_thread_init_condition(&thread->changed);
    if (background_thread_start(&thread->thread, "cuflame-files", STACK_BYTES, serve, thread, error) == 0)
        return thread;
    free(thread);
    return NULL;
}

static void ask(struct file_thread *thread, void (*job)(void *), void *argument, bool ends) {
    pthread_mutex_lock(&thread->lock);
    while (thread->job)
        pthread_cond_wait(&thread->changed, &thread->lock);
    thread->job = job;
    thread->argument = argument;
    thread->ends = ends;
    pthread_cond_broadcast(&thread->changed);
    pthread_mutex_unlock(&thread->lock);
}

void file_thread_free(struct file_thread *thread) {
    if (!thread)
        return;
    ask(thread, NULL, NULL, true);
    pthread_join(thread->thread, NULL);
    free(thread);
}

void file_thread_begin(struct file_thread *thread, void (*job)(void *argument), void *argument) {
    ask(thread, job, argument, false);
}

bool file_thread_is_busy(struct file_thread *thread) {
    pthread_mutex_lock(&thread->lock);
    bool is_busy = thread->job != NULL;
    pthread_mutex_unlock(&thread->lock);
    return is_busy;
}

bool file_thread_is_apart(const struct file_thread *thread) {
    return thread->is_apart;
}

void file_thread_wait(struct file_thread *thread) {
    ask(thread, NULL, NULL, false);
}

bool file_thread_wait_for(struct file_thread *thread, int64_t limit_ns) {
    struct timespec deadline = clock_deadline(limit_ns);
    pthread_mutex_lock(&thread->lock);
    while (thread->job && background_thread_wait(&thread->changed, &thread->lock, &deadline))
        continue;
    bool has_ended = !thread->job;
    pthread_mutex_unlock(&thread->lock);
    return has_ended;
}

void file_thread_require(void) {
    is_required = is_required || pthread_key_create(&key, NULL) == 0;
}

void file_thread_start(void) {
    struct error ignored;
    if (is_required)
        pthread_setspecific(key, file_thread_new(&ignored));
}

void file_thread_stop(void) {
    if (!is_required)
        return;
    file_thread_free(pthread_getspecific(key));
    pthread_setspecific(key, NULL);
}

void file_thread_run(void (*job)(void *argument), void *argument) {
    struct file_thread *kept = is_required ? pthread_getspecific(key) : NULL;
    struct error ignored;
    struct file_thread *thread = kept || !is_required ? kept : file_thread_new(&ignored);
    if (!thread || pthread_equal(thread->thread, pthread_self())) {
        job(argument);
        return;
    }
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    file_thread_begin(thread, job, argument);
    if (kept)
        file_thread_wait(thread);
    else
        file_thread_free(thread);
    pthread_setcancelstate(cancel_state, NULL);
}
