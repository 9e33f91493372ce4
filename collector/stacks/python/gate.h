// Keeps stack walks away from Python's finalisation, which frees the state of daemon threads that are in C.
// A function in Python's `atexit` closes the gate and waits for the walks in flight.
#pragma once

#include <stdbool.h>

// Finds the functions of CPython that it needs, and returns whether all are there.
bool python_gate_init(void);
// Has the main thread register that function, unless it has been asked to. Needs a running interpreter.
void python_gate_arm(void);
// Whether the thread may walk. If so it must leave again, with the same `walker`: any address of its own.
bool python_gate_enter(const void *walker);
void python_gate_leave(const void *walker);
