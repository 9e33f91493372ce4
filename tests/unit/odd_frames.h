// Frames that plain C does not make. One file for each architecture.
#pragma once

#include <stdint.h>

// Calls `next` with the route, from a frame that the route's low bits shape.
void unusual_frame(uint32_t route, void (*next)(uint32_t));
// As a JIT compiler's code: no unwind table, and anything at all in the frame pointer.
void bare_frame(uintptr_t frame_pointer, void (*next)(void));
