// Stacks that are very deep, very small, or no thread's own.
#include "stage.h"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

// NOLINTNEXTLINE(misc-no-recursion)
FRAME static void descend(int depth) {
    if (depth % 1000 == 0)
        stage_launch(2);
    if (depth < 10000)
        descend(depth + 1);
}

static void deep(void) {
    stage_start();
    descend(0);
    CHECK(cuCtxSynchronize());
}

static size_t stack_bytes(void) {
    return (size_t)stage_number() << 10;
}

FRAME static void *cramped(void *unused) {
    stage_attach();
    stage_launch(10);
    CHECK(cuCtxSynchronize());
    return unused;
}

static void small(void) {
    stage_start();
    pthread_join(stage_thread(cramped, NULL, stack_bytes()), NULL);
}

static void *start_cramped(void *unused) {
    stage_start();
    return cramped(unused);
}

static void small_start(void) {
    pthread_join(stage_thread(start_cramped, NULL, stack_bytes()), NULL);
}

FRAME static void in_fiber(void) {
    stage_launch(10);
}

// Below the stack lies a wide guard, so that no overflow goes unseen.
static void fiber(void) {
    enum { GUARD_BYTES = 1 << 20 };
    static ucontext_t caller;
    static ucontext_t callee;
    stage_start();
    char *memory = mmap(NULL, GUARD_BYTES + stack_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory + GUARD_BYTES, stack_bytes(), PROT_READ | PROT_WRITE));
    CHECK(getcontext(&callee));
    callee.uc_stack = (stack_t){.ss_sp = memory + GUARD_BYTES, .ss_size = stack_bytes()};
    callee.uc_link = &caller;
    makecontext(&callee, in_fiber, 0);
    CHECK(swapcontext(&caller, &callee));
    CHECK(munmap(memory, GUARD_BYTES + stack_bytes()));
    stage_launch(1);
    CHECK(cuCtxSynchronize());
}

const struct scene scenes[] = {
    {"deep", deep}, {"small", small}, {"small-start", small_start}, {"fiber", fiber}, {0}};
