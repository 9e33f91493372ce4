// For architectures without a file of their own: the compiler's unwinder on every launch, since it does not
// tell which words it depended on. Not unw_backtrace, which checks addresses through a pipe; unwind_x86_64.c
// says what comes of that.
#include "collector/stacks/native/unwind.h"

#include "collector/stacks/native/unwind_entry.h"

#include <unwind.h>

int unwind_init(struct error *error) {
    (void)error;
    return 0;
}

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *argument) {
    struct unwind_walk *walk = argument;
    uintptr_t pc = _Unwind_GetIP(context);
    uintptr_t sp = _Unwind_GetCFA(context); // the top of the frame before
    if (walk->frame_count)
        walk->frames[walk->frame_count - 1].top = sp;
    // It goes a step past the outermost frame, but not past one without rules.
    walk->truncated = pc && (walk->frame_count == MAX_NATIVE_FRAMES || !is_in_program_entry(pc));
    if (!pc || walk->frame_count == MAX_NATIVE_FRAMES)
        return _URC_END_OF_STACK;
    if (walk->frame_count || sp >= walk->anchor)
        walk->frames[walk->frame_count++] = (struct native_frame){pc, sp};
    return _URC_NO_REASON;
}

void unwind_walk(struct unwind_walk *walk) {
    walk->frame_count = walk->slot_count = 0;
    walk->truncated = true;
    walk->checkable = false;
    _Unwind_Backtrace(note_frame, walk);
}

// It notices that by itself.
void unwind_forget_code(void) {}
