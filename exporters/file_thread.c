#include "file_thread.h"

#include "own_thread.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

// close_range and its CLOSE_RANGE_UNSHARE, which older headers lack. Containers allow it, unlike unshare.
enum { CLOSE_RANGE_CALL = 436, UNSHARE_FIRST = 2, STACK_BYTES = 1 << 20 };

static pthread_t thread;
static _Atomic long client; // a thread's id, which no thread of a forked child has
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t news = PTHREAD_COND_INITIALIZER;
static bool is_asked;
static void (*asked_job)(void *); // NULL asks it to end
static void *asked_argument;

static void *serve(void *unused) {
    syscall(CLOSE_RANGE_CALL, 0U, ~0U, UNSHARE_FIRST);
    pthread_mutex_lock(&lock);
    do {
        while (!is_asked)
            pthread_cond_wait(&news, &lock);
        if (asked_job)
            asked_job(asked_argument);
        is_asked = false;
        pthread_cond_signal(&news);
    } while (asked_job);
    pthread_mutex_unlock(&lock);
    return unused;
}

static void ask(void (*job)(void *), void *argument) {
    pthread_mutex_lock(&lock);
    asked_job = job;
    asked_argument = argument;
    is_asked = true;
    pthread_cond_signal(&news);
    while (is_asked)
        pthread_cond_wait(&news, &lock);
    pthread_mutex_unlock(&lock);
}

void file_thread_start(void) {
    struct error ignored;
    if (own_thread_start(&thread, "cuflame-files", STACK_BYTES, serve, NULL, &ignored) == 0)
        client = current_thread_id();
}

void file_thread_stop(void) {
    if (!atomic_exchange(&client, 0))
        return;
    ask(NULL, NULL);
    pthread_join(thread, NULL);
}

void file_thread_run(void (*job)(void *argument), void *argument) {
    if (client && client == current_thread_id())
        ask(job, argument);
    else
        job(argument);
}
