// The walk of architectures that have none of their own, against what each frame knows of itself.
#include "collector/stacks/native/unwind.h"
#include "support.h"

static struct unwind_walk walk;
static struct native_frame callers[2 * MAX_NATIVE_FRAMES]; // of each depth: where it returns to, and its top

__attribute__((noinline)) static void walk_from_caller(void) {
    walk.anchor = (uintptr_t)__builtin_dwarf_cfa();
    unwind_walk(&walk);
    __asm__ volatile("" ::: "memory");
}

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static void descend(size_t depth) {
    callers[depth] =
        (struct native_frame){(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa()};
    if (depth)
        descend(depth - 1);
    else
        walk_from_caller();
    __asm__ volatile("" ::: "memory");
}

static void assert_walks(size_t depth, bool truncated) {
    descend(depth);
    assert_true(walk.truncated == truncated && !walk.checkable);
    assert_in_range(walk.frame_count, truncated ? MAX_NATIVE_FRAMES : depth + 2, MAX_NATIVE_FRAMES);
    for (size_t i = 0; i <= depth && i + 1 < walk.frame_count; i++) {
        assert_int_equal(walk.frames[i].top, callers[i].top);
        assert_int_equal(walk.frames[i + 1].pc, callers[i].pc);
    }
}

TEST(each_frame_has_its_return_address_and_its_top) {
    assert_walks(20, false);
}

TEST(a_very_deep_stack_keeps_its_inner_frames_and_is_marked) {
    assert_walks(COUNT_OF(callers) - 1, true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_frame_has_its_return_address_and_its_top),
        cmocka_unit_test(a_very_deep_stack_keeps_its_inner_frames_and_is_marked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
