// Threads that are many, brief, cancelled, or waiting for a signal.
#include "stage.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum { AT_ONCE = 8 };

static pthread_key_t key;

FRAME static void in_destructor(void *unused) {
    (void)unused;
    stage_attach(); // the driver's destructor has made the thread forget its context
    stage_launch(1);
}

FRAME static void *briefly(void *unused) {
    stage_attach();
    stage_launch(1);
    return unused;
}

static long peak_mib(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss >> 10;
}

static void run_brief_threads(long count) {
    for (long done = 0; done < count; done += AT_ONCE) {
        pthread_t threads[AT_ONCE];
        for (int i = 0; i < AT_ONCE; i++)
            threads[i] = stage_thread(briefly, NULL, 0);
        for (int i = 0; i < AT_ONCE; i++)
            pthread_join(threads[i], NULL);
    }
    CHECK(cuCtxSynchronize());
}

static void brief(void) {
    stage_start();
    run_brief_threads(AT_ONCE);
    long before = peak_mib();
    run_brief_threads(stage_number() - AT_ONCE);
    (void)fprintf(stderr, "grew by %ld MiB\n", peak_mib() - before);
}

static void *leave_work_to_destructor(void *unused) {
    briefly(NULL);
    pthread_setspecific(key, &key);
    return unused;
}

// The key is younger than the profiler's, so its destructor runs later.
static void destructors(void) {
    stage_start();
    pthread_key_create(&key, in_destructor);
    for (int i = 0; i < 100; i++)
        pthread_join(stage_thread(leave_work_to_destructor, NULL, 0), NULL);
    CHECK(cuCtxSynchronize());
}

// Nothing before the last line is a cancellation point.
FRAME static void *work_while_cancelled(void *progress) {
    pthread_cancel(pthread_self());
    stage_start();
    stage_launch(10);
    *(int *)progress = 1;
    pthread_testcancel();
    return NULL;
}

static void cancelled(void) {
    int progress = 0;
    void *result;
    pthread_join(stage_thread(work_while_cancelled, &progress, 0), &result);
    printf("cancelled: %d, after its work: %d\n", result == PTHREAD_CANCELED, progress);
    if (!progress)
        _exit(1);
    stage_attach();
    CHECK(cuCtxSynchronize());
}

// Any thread that does not block the signal would die of it, and the process with it.
static void await_signal(void) {
    stage_start();
    stage_launch(10);
    CHECK(cuCtxSynchronize());
    sigset_t wanted;
    int got;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &wanted, NULL);
    kill(getpid(), SIGTERM);
    CHECK(sigwait(&wanted, &got));
    printf("got %d\n", got);
}

const struct scene scenes[] = {
    {"brief", brief}, {"destructors", destructors}, {"cancelled", cancelled}, {"sigwait", await_signal}, {0}};
