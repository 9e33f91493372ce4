// What runs on the program's thread for each CUDA call: the only code that the program pays for. From a stack
// that the thread has called from before, it takes no lock, allocates nothing and makes no system call,
// unless a budget has it switch CUPTI.
#pragma once

#include "collector/launch/thread.h"

// Safe to call again.
int launch_init(struct error *error);
// These four make a call_listener.
void launch_enter(const struct call *call);
void launch_leave(const struct call *call);
void launch_note_graph_event(uint32_t id, const void *data);
void launch_note_context_end(const void *context);

// Whether anything records. While nothing does, ranges and PyTorch's backward pass capture no stacks.
void launch_set_recording(bool recording);
bool launch_is_recording(void);
// The thread's stack and labels, without its ranges. See capture_site.
struct site launch_site_of(struct launching_thread *thread, const char *call);

// Recordings begin and end at epochs, and each launch belongs to the epoch in which it was made.
uint64_t launch_epoch_now(void);
void launch_next_epoch(void);
// The latest epoch whose lowest bits are these.
uint64_t launch_epoch_from(uint16_t bits);
