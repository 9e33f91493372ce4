// Exceptions and pthread_exit unwind stacks that the profiler walks too, and their destructors launch.
#include "stage.h"

#include <atomic>
#include <cstdio>
#include <stdexcept>

static std::atomic<int> destroyed, caught;

FRAME static void in_destructor() {
    stage_launch(1);
    destroyed++;
}

struct guard {
    ~guard() {
        in_destructor();
    }
};

// NOLINTNEXTLINE(misc-no-recursion)
FRAME static void descend(int depth, void (*leave)()) {
    guard launches;
    if (depth > 1)
        descend(depth - 1, leave);
    else
        leave();
}

FRAME static void *throw_then_exit(void *) {
    stage_attach();
    for (int i = 0; i < 50; i++) {
        try {
            descend(5, [] { throw std::runtime_error("thrown"); });
        } catch (const std::runtime_error &) {
            stage_launch(1);
            caught++;
        }
    }
    descend(5, [] { pthread_exit(nullptr); });
    return nullptr;
}

static void unwind() {
    stage_start();
    pthread_t threads[4];
    for (pthread_t &thread : threads)
        thread = stage_thread(throw_then_exit, nullptr, 0);
    for (pthread_t thread : threads)
        pthread_join(thread, nullptr);
    CHECK(cuCtxSynchronize());
    std::printf("destroyed %d, caught %d\n", destroyed.load(), caught.load());
}

const scene scenes[] = {{"unwind", unwind}, {}};
