#include "collector/adapters/torch/observer_entry.h"

__attribute__((visibility("hidden"), used)) observer_start *cuflame_observer_start;
__attribute__((visibility("hidden"))) void cuflame_observer_entry(void);

// It is in x8. The hint is "bti c".
__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl cuflame_observer_entry\n"
        ".hidden cuflame_observer_entry\n"
        ".type cuflame_observer_entry, %function\n"
        "cuflame_observer_entry:\n"
        "hint 34\n"
        "mov x1, x0\n"
        "mov x0, x8\n"
        "adrp x16, cuflame_observer_start\n"
        "ldr x16, [x16, :lo12:cuflame_observer_start]\n"
        "br x16\n"
        ".popsection");

void *observer_entry(observer_start *start) {
    cuflame_observer_start = start;
    return (void *)cuflame_observer_entry;
}
