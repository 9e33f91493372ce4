// Steps by eh_frame.c, and notes each word that it reads. libunwind would not do here: it reads the stack
// past any accessor, and Debian 12's stops at a function that signs its return address, as all of Ubuntu's
// do.
//
// Here libunwind reads past any accessor, so eh_frame.c follows .eh_frame itself.
#include "collector/stacks/native/unwind.h"

#include "collector/stacks/native/eh_frame.h"
#include "collector/stacks/native/unwind_entry.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { FRAME_POINTER = 29, STACK_POINTER = 31 };

struct cursor {
    uintptr_t pc, sp;
    bool was_interrupted; // so that pc is no return address
    // Where each register's value is, or 0. Only those that are needed are read, since the others would
    // make slots that differ each time.
    uintptr_t holders[RULE_REGISTERS];
};

enum step { STEPPED, OUTERMOST, LOST };

int unwind_init(struct error *error) {
    (void)error;
    return 0;
}

// The kernel reads the new mask before it finds that there is no such request.
static bool is_readable(uintptr_t address) {
    enum { NO_REQUEST = -1 };
    return address && syscall(SYS_rt_sigprocmask, NO_REQUEST, address, NULL, sizeof address) < 0 &&
           errno == EINVAL;
}

static bool on_thread_stack(const struct unwind_walk *walk, uintptr_t address) {
    return address >= walk->stack_low && address < walk->stack_high;
}

__attribute__((no_sanitize("address"))) static bool read_word(struct unwind_walk *walk, uintptr_t address,
                                                              uintptr_t *value) {
    // Between here and the anchor lie our own frames, which are the same each time.
    bool own = address >= (uintptr_t)__builtin_frame_address(0) && address < walk->anchor;
    bool is_slot = !own && on_thread_stack(walk, walk->anchor);
    if (address % sizeof *value ||
        (is_slot ? address < walk->anchor || address >= walk->stack_high : !own && !is_readable(address)))
        return false;
    *value = *(const uintptr_t *)address;
    if (is_slot && walk->slot_count < MAX_STACK_SLOTS)
        walk->slots[walk->slot_count++] = (struct stack_slot){(const uintptr_t *)address, *value};
    return true;
}

static bool find_address(struct unwind_walk *walk, const struct cursor *cursor, struct place place,
                         uintptr_t *address) {
    *address = cursor->sp;
    if (place.base != STACK_POINTER &&
        (place.base >= RULE_REGISTERS || !read_word(walk, cursor->holders[place.base], address)))
        return false;
    *address += (uintptr_t)(intptr_t)place.offset;
    return true;
}

// XPACLRI, by a name that any assembler knows. A processor without pointer authentication passes over it.
static uintptr_t without_signature(uintptr_t address) {
    register uintptr_t link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link));
    return link;
}

// A handler returns to `mov x8, #139; svc #0`, which has no rules, or none that lead to the interrupted
// frame.
static bool returns_from_signal(uintptr_t pc) {
    static const uint32_t instructions[] = {0xd2801168, 0xd4000001};
    return is_readable(pc) && memcmp((const void *)pc, instructions, sizeof instructions) == 0;
}

static enum step leave_signal_frame(struct unwind_walk *walk, struct cursor *cursor) {
    uintptr_t context = cursor->sp + sizeof(siginfo_t);
    for (size_t i = 0; i < STACK_POINTER; i++)
        cursor->holders[i] = context + offsetof(ucontext_t, uc_mcontext.regs) + i * sizeof context;
    cursor->was_interrupted = true;
    return read_word(walk, context + offsetof(ucontext_t, uc_mcontext.sp), &cursor->sp) &&
                   read_word(walk, context + offsetof(ucontext_t, uc_mcontext.pc), &cursor->pc)
               ? STEPPED
               : LOST;
}

static enum step step(struct unwind_walk *walk, struct cursor *cursor) {
    struct frame_rules rules;
    bool has_rules = eh_frame_find(cursor->pc - !cursor->was_interrupted, &rules);
    if ((!has_rules || rules.is_signal_frame) && returns_from_signal(cursor->pc))
        return leave_signal_frame(walk, cursor);
    if (has_rules ? rules.saved[rules.return_register].base == NOWHERE : is_in_program_entry(cursor->pc))
        return OUTERMOST;
    struct cursor caller = {0};
    // Only a function that has called none can do without a frame.
    if (!has_rules || !find_address(walk, cursor, rules.top, &caller.sp) ||
        caller.sp < cursor->sp + !cursor->was_interrupted)
        return LOST;
    for (size_t i = 0; i < STACK_POINTER; i++) {
        struct place place = rules.saved[i];
        if (place.base == UNCHANGED)
            caller.holders[i] = cursor->holders[i];
        else if (place.base == FRAME_TOP)
            caller.holders[i] = caller.sp + (uintptr_t)(intptr_t)place.offset;
        else if (!find_address(walk, cursor, place, &caller.holders[i]))
            caller.holders[i] = 0;
    }
    if (!read_word(walk, caller.holders[rules.return_register], &caller.pc))
        return LOST;
    caller.pc = without_signature(caller.pc);
    caller.holders[rules.return_register] = 0; // the call overwrote it
    *cursor = caller;
    return caller.pc ? STEPPED : OUTERMOST;
}

// Returns whether the walk ended because the outermost frame said so.
static bool step_through(struct unwind_walk *walk, struct cursor *cursor) {
    enum step outcome = STEPPED;
    while (outcome == STEPPED && walk->frame_count < MAX_NATIVE_FRAMES) {
        bool counts = walk->frame_count || cursor->sp >= walk->anchor;
        uintptr_t pc = cursor->pc;
        outcome = step(walk, cursor);
        if (counts)
            walk->frames[walk->frame_count++] = (struct native_frame){pc, cursor->sp};
    }
    return outcome == OUTERMOST;
}

// AddressSanitizer would move `frame_pointer` off the stack, where read_word does not read.
__attribute__((noinline, no_sanitize("address"))) void unwind_walk(struct unwind_walk *walk) {
    int saved_errno = errno;
    uintptr_t frame_pointer = (uintptr_t)__builtin_frame_address(0);
    struct cursor cursor = {.was_interrupted = true, .holders[FRAME_POINTER] = (uintptr_t)&frame_pointer};
    __asm__ volatile("adr %0, .\n\tmov %1, sp" : "=r"(cursor.pc), "=r"(cursor.sp) : : "memory");
    walk->frame_count = walk->slot_count = 0;
    walk->truncated = !step_through(walk, &cursor);
    walk->checkable = on_thread_stack(walk, walk->anchor) && walk->slot_count < MAX_STACK_SLOTS;
    errno = saved_errno;
}

// It keeps nothing between walks.
void unwind_forget_code(void) {}
