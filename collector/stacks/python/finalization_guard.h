// Keeps stack walks away from Python's finalisation, which frees the state of daemon threads that are in C.
// A function in Python's `atexit` forbids new walks and waits for the walks in flight.
#pragma once

#include <stdbool.h>

// Finds the functions of CPython that it needs, and returns whether all are there.
bool finalization_guard_init(void);
// Has the main thread register that function, unless it has been asked to. Needs a running interpreter.
void finalization_guard_arm(void);
// Whether the thread may walk. If so it must leave again, with the same `walker`: any address of its own.
bool finalization_guard_enter(const void *walker);
void finalization_guard_leave(const void *walker);
