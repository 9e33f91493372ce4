// Calls back from a native stack that the lowest bits of `path` choose.
#include <stdint.h>

void by_path(uint64_t path, int depth, void (*end)(void));

// NOLINTBEGIN(misc-no-recursion)
__attribute__((noinline)) static void left(uint64_t path, int depth, void (*end)(void)) {
    by_path(path, depth, end);
    __asm__ volatile("");
}

__attribute__((noinline)) static void right(uint64_t path, int depth, void (*end)(void)) {
    by_path(path, depth, end);
    __asm__ volatile("nop");
}

void by_path(uint64_t path, int depth, void (*end)(void)) {
    if (depth)
        (path % 2 ? left : right)(path / 2, depth - 1, end);
    else
        end();
}
// NOLINTEND(misc-no-recursion)
