// Walks with unw_step, and stands between libunwind and memory. That serves three ends:
// - The words that it reads are those that decide the walk, whichever register a frame is found by.
// - No read leaves the stack.
// - libunwind's own address check never runs. That goes through a pipe which it keeps open, and so reads and
//   writes the host's files if the host has closed its descriptors and reused the numbers.
//
// libunwind reads through an accessor of ours, which notes each stack word. That also keeps it from checking
// addresses through a pipe, which would write into the program's files if it had reused those descriptors.
#include "collector/stacks/native/unwind.h"

#include "collector/host/discovery/discovery.h"
#include "collector/stacks/native/unwind_entry.h"

#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <errno.h>
#include <libunwind.h>
#include <pthread.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static struct {
    int (*getcontext)(unw_context_t *);
    __typeof__(unw_init_local) *init_local;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_reg;
    __typeof__(unw_get_proc_info_by_ip) *get_proc_info_by_ip;
    __typeof__(unw_flush_cache) *flush_cache;
    unw_addr_space_t space;
    int (*own_access)(unw_addr_space_t, unw_word_t, unw_word_t *, int, void *);
} libunwind;

// The thread's walk in progress. The host may use the same libunwind, and its walks pass through.
static pthread_key_t walk_key;

static bool read_foreign_stack(uintptr_t address, unw_word_t *value) {
    struct iovec to = {value, sizeof *value};
    struct iovec from = {(void *)address, sizeof *value};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == sizeof *value;
}

static bool on_thread_stack(const struct unwind_walk *walk, uintptr_t address) {
    return address >= walk->stack_low && address < walk->stack_high;
}

__attribute__((no_sanitize("address"))) static int
access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write, void *argument) {
    struct unwind_walk *walk = pthread_getspecific(walk_key);
    if (!walk)
        return libunwind.own_access(space, address, value, write, argument);
    if (write || address % sizeof *value)
        return -UNW_EINVAL;
    // Between here and the anchor lie our own frames, which are the same each time.
    bool own = address >= (uintptr_t)__builtin_frame_address(0) && address < walk->anchor;
    if (!own && !on_thread_stack(walk, walk->anchor))
        return read_foreign_stack(address, value) ? 0 : -UNW_EINVAL;
    if (!own && (address < walk->anchor || address >= walk->stack_high))
        return -UNW_EINVAL;
    *value = *(const unw_word_t *)address;
    if (!own && walk->slot_count < MAX_STACK_SLOTS)
        walk->slots[walk->slot_count++] = (struct stack_slot){(const uintptr_t *)address, *value};
    return 0;
}

static bool take_over(void *library) {
    libunwind.getcontext = dlsym(library, "_Ux86_64_getcontext");
    libunwind.init_local = dlsym(library, "_ULx86_64_init_local");
    libunwind.step = dlsym(library, "_ULx86_64_step");
    libunwind.get_reg = dlsym(library, "_ULx86_64_get_reg");
    libunwind.get_proc_info_by_ip = dlsym(library, "_ULx86_64_get_proc_info_by_ip");
    libunwind.flush_cache = dlsym(library, "_Ux86_64_flush_cache");
    __typeof__(unw_get_accessors) *get_accessors = dlsym(library, "_Ux86_64_get_accessors");
    const unw_addr_space_t *space = dlsym(library, "_ULx86_64_local_addr_space");
    if (!libunwind.getcontext || !libunwind.init_local || !libunwind.step || !libunwind.get_reg ||
        !libunwind.get_proc_info_by_ip || !libunwind.flush_cache || !get_accessors || !space ||
        pthread_key_create(&walk_key, NULL) != 0)
        return false;
    libunwind.space = *space;
    unw_accessors_t *accessors = get_accessors(*space);
    libunwind.own_access = accessors->access_mem;
    __atomic_store_n(&accessors->access_mem, access_memory, __ATOMIC_RELEASE);
    return true;
}

int unwind_init(struct error *error) {
    struct library library;
    int result = discovery_open_libunwind(&library, error);
    return result < 0 || take_over(library.handle)
               ? result
               : error_set(error, -ENOSYS, "%s lacks functions that cuflame needs", library.path);
}

// One kind of read goes past us. A frame that GCC has realigned keeps the address of its top among the
// registers it pushed below rbp, and libunwind fetches that directly. Such a frame shows by a copy of its
// return address above rbp. `first` is the first slot of the step out of the frame, which holds rbp.
__attribute__((no_sanitize("address"))) static void note_realignment(struct unwind_walk *walk, size_t first,
                                                                     uintptr_t bottom, uintptr_t top) {
    enum { MAX_PUSHED = 8 };
    if (first >= walk->slot_count || bottom < walk->anchor || top > walk->stack_high)
        return;
    uintptr_t base = walk->slots[first].value;
    if (base < bottom || base >= top - 2 * sizeof base || base % sizeof base)
        return;
    const uintptr_t *words = (const uintptr_t *)base;
    if (words[1] != ((const uintptr_t *)top)[-1])
        return;
    const uintptr_t *word = words - 1;
    while (word > words - MAX_PUSHED && *word != top)
        word--;
    if (*word != top || (uintptr_t)word < bottom || walk->slot_count == MAX_STACK_SLOTS)
        return;
    struct stack_slot *slot = &walk->slots[first + 1];
    memmove(slot + 1, slot, (walk->slot_count++ - first - 1) * sizeof *slot);
    *slot = (struct stack_slot){word, top};
}

static bool has_rules(unw_word_t pc, unw_cursor_t *cursor) {
    unw_proc_info_t info;
    return libunwind.get_proc_info_by_ip(libunwind.space, pc - 1, &info, cursor) == 0;
}

// Returns whether the walk ended because the outermost frame said so.
static bool step_through(struct unwind_walk *walk, unw_cursor_t *cursor) {
    unw_word_t pc = 0;
    unw_word_t sp = 0;
    int stepped = 1;
    size_t first_slot = 0;
    for (unw_word_t last_sp = 0; stepped > 0; last_sp = sp) {
        if (libunwind.get_reg(cursor, UNW_REG_IP, &pc) < 0 ||
            libunwind.get_reg(cursor, UNW_REG_SP, &sp) < 0 || sp <= last_sp)
            return false;
        if (walk->frame_count) {
            walk->frames[walk->frame_count - 1].top = sp;
            note_realignment(walk, first_slot, last_sp, sp);
        }
        if (walk->frame_count == MAX_NATIVE_FRAMES)
            return false;
        if (sp >= walk->anchor)
            walk->frames[walk->frame_count++] = (struct native_frame){pc, sp};
        if (is_in_program_entry(pc) && !has_rules(pc, cursor))
            return true;
        first_slot = walk->slot_count;
        stepped = libunwind.step(cursor);
    }
    return stepped == 0 && has_rules(pc, cursor);
}

// AddressSanitizer would move `context` off the stack, where access_memory does not read.
__attribute__((no_sanitize("address"))) void unwind_walk(struct unwind_walk *walk) {
    walk->frame_count = walk->slot_count = 0;
    walk->truncated = true;
    walk->checkable = false;
    if (pthread_setspecific(walk_key, walk) != 0)
        return;
    unw_context_t context;
    unw_cursor_t cursor;
    if (libunwind.getcontext(&context) == 0 && libunwind.init_local(&cursor, &context) == 0)
        walk->truncated = !step_through(walk, &cursor);
    pthread_setspecific(walk_key, NULL);
    // Each frame costs at least the read of its return address. Fewer reads mean that some went past us.
    walk->checkable = on_thread_stack(walk, walk->anchor) && walk->slot_count + 1 >= walk->frame_count &&
                      walk->slot_count < MAX_STACK_SLOTS;
}

void unwind_forget_code(void) {
    libunwind.flush_cache(libunwind.space, 0, 0);
}
