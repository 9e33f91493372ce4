// What runs on the program's thread for each CUDA call: the only code that the program pays for. From a stack
// that the thread has called from before, it takes no lock, allocates nothing and makes no system call.
#pragma once

#include "collector/launch/thread.h"

// A source calls these three for the outermost call, in this order. The arguments of the first are
// sampler_decide's. `thread->call.device` is the source's to set.
void launch_decide(struct launching_thread *thread, enum call_role role, uintptr_t graph, uint64_t class_key);
// `name` lasts for ever.
void launch_begin(struct launching_thread *thread, const char *name, enum call_role role,
                  uint32_t correlation_id);
// The source has set the call's end, if it is timed.
void launch_end(struct launching_thread *thread, bool awaits_record);

// The thread's stack and labels, without its ranges. See capture_site.
struct site launch_site_of(struct launching_thread *thread, const char *call);
// The same with them, and with the present epoch.
struct launch_site launch_site_in_ranges(struct launching_thread *thread, const char *call);
// The same, but with native frames only where nothing else says who calls.
struct launch_site launch_brief_site(struct launching_thread *thread, const char *call);

// The listener is called once, on the thread of the next launch or allocation.
void launch_on_next_work(void (*listener)(void));
void launch_note_work(void);

// Recordings begin and end at epochs, and each launch belongs to the epoch in which it was made.
uint64_t launch_epoch_now(void);
void launch_next_epoch(void);
// The latest epoch whose lowest bits are these.
uint64_t launch_epoch_from(uint16_t bits);
