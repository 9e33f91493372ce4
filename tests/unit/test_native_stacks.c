// The slot check against a full walk by libgcc's unwinder, which shares no code with ours or libunwind.
#include "collector/stacks/native/native.h"
#include "odd_frames.h"
#include "support.h"

#include <alloca.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#define FRAME __attribute__((noinline, used)) static void
#define KEEP(memory) __asm__ volatile("" : : "r"(memory) : "memory")

static struct native_cache *cache;
static size_t captures, disagreements;
static bool truncated;

struct trace {
    uintptr_t pcs[MAX_NATIVE_FRAMES];
    size_t count;
};

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *argument) {
    struct trace *trace = argument;
    if (_Unwind_GetIP(context) && trace->count < MAX_NATIVE_FRAMES)
        trace->pcs[trace->count++] = _Unwind_GetIP(context);
    return _URC_NO_REASON;
}

// The capture begins in native_capture. Both have this function next, at different calls.
FRAME compare(void) {
    static struct trace trace;
    trace.count = 0;
    _Unwind_Backtrace(note_frame, &trace);
    const struct native_stack *stack = native_capture(cache);
    truncated = stack->truncated;
    bool same = truncated ? stack->frame_count > 2 : stack->frame_count == trace.count + 1;
    for (size_t i = 2; i < stack->frame_count && same; i++)
        same = stack->frames[i].pc == trace.pcs[i - 1];
    captures++;
    disagreements += !same;
}

// Each three bits of `route` choose the next kind of frame.
static void follow(uint32_t route);

FRAME plain_frame(uint32_t route) {
    follow(route);
    KEEP(0);
}

FRAME twin_frame(uint32_t route) {
    follow(route);
    KEEP(1);
}

FRAME large_frame(uint32_t route) {
    char room[1000];
    follow(route);
    KEEP(room);
}

// Found through rbp. Different routes through these come to one stack pointer, with stale words in between.
FRAME small_alloca_frame(uint32_t route) {
    char *room = alloca(16 + 48 * (route & 1));
    follow(route);
    KEEP(room);
}

FRAME realigned_frame(uint32_t route) {
    _Alignas(128) char aligned[128];
    char *room = alloca(16 + 16 * (route & 3));
    follow(route);
    KEEP(aligned);
    KEEP(room);
}

FRAME odd_frame(uint32_t route) {
    unusual_frame(route, follow);
    KEEP(0);
}

FRAME follow(uint32_t route) {
    static void (*const kinds[])(uint32_t) = {plain_frame,        twin_frame,      large_frame,
                                              small_alloca_frame, realigned_frame, odd_frame,
                                              small_alloca_frame, odd_frame};
    if (route)
        kinds[route % 8](route / 8);
    else
        compare();
    KEEP(0);
}

static void begin(void) {
    if (!cache)
        native_init();
    native_cache_free(cache);
    cache = native_cache_new();
    captures = disagreements = 0;
}

TEST(cached_stacks_equal_full_walks) {
    enum { ROUTES = 4096, CAPTURES = 200000 };
    begin();
    random_seed(1);
    for (int i = 0; i < CAPTURES; i++) {
        follow(random_below(ROUTES));
        assert_false(truncated);
    }
    assert_int_equal(captures, CAPTURES);
    assert_int_equal(disagreements, 0);
    assert_in_range(native_cache_misses(cache), ROUTES / 4, ROUTES);
}

// NOLINTNEXTLINE(misc-no-recursion)
FRAME recurse(int depth) {
    if (depth)
        recurse(depth - 1);
    else
        compare();
    KEEP(0);
}

TEST(a_very_deep_stack_keeps_its_inner_frames_and_is_marked) {
    begin();
    recurse(5000);
    assert_true(truncated);
    assert_int_equal(disagreements, 0);
}

static void on_signal(int number) {
    follow((uint32_t)number);
}

TEST(a_signal_handler_is_walked_through) {
    begin();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    for (int i = 0; i < 3; i++)
        assert_int_equal(raise(SIGUSR1), 0);
    assert_true(captures == 3 && !truncated);
    assert_int_equal(disagreements, 0);
}

static void in_coroutine(void) {
    const struct native_stack *stack = native_capture(cache);
    captures += stack->frame_count >= 2;
}

TEST(a_coroutine_on_a_stack_of_its_own_is_walked) {
    enum { SIZE = 1 << 18 };
    begin();
    static ucontext_t caller;
    static ucontext_t coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack =
        (stack_t){.ss_sp = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                  .ss_size = SIZE};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, in_coroutine, 0);
    assert_int_equal(swapcontext(&caller, &coroutine), 0);
    assert_int_equal(captures, 1);
}

static void capture_only(void) {
    truncated = native_capture(cache)->truncated;
}

TEST(code_without_unwind_tables_ends_the_walk_with_a_mark) {
    begin();
    const uintptr_t garbage[] = {0, 8, 0xdead0000beef0000, UINTPTR_MAX - 7};
    for (size_t i = 0; i < COUNT_OF(garbage); i++) {
        truncated = false;
        bare_frame(garbage[i], capture_only);
        assert_true(truncated);
    }
}

TEST(files_that_take_over_closed_descriptors_are_left_alone) {
    begin();
    follow(1);
    int files[16];
    for (int i = 0; i < (int)COUNT_OF(files); i++) {
        close(3 + i);
        files[i] = memfd_create("host", 0);
        assert_int_equal(pwrite(files[i], "data", 4, 0), 4);
    }
    for (uint32_t route = 2; route < 200; route++)
        follow(route);
    bare_frame(0x10000, capture_only);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_int_equal(lseek(files[i], 0, SEEK_CUR), 0);
        close(files[i]);
    }
    assert_int_equal(disagreements, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cached_stacks_equal_full_walks),
        cmocka_unit_test(a_very_deep_stack_keeps_its_inner_frames_and_is_marked),
        cmocka_unit_test(a_signal_handler_is_walked_through),
        cmocka_unit_test(a_coroutine_on_a_stack_of_its_own_is_walked),
        cmocka_unit_test(code_without_unwind_tables_ends_the_walk_with_a_mark),
        cmocka_unit_test(files_that_take_over_closed_descriptors_are_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
