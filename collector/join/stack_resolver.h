// Turns the catalog's stacks into a profile's: it names their frames, puts each range where it was opened,
// gives a launch the runtime's name, and puts spills and transfers under their roots. Each is for one
// thread of ours.
#pragma once

#include "collector/launch/adapter_state.h"
#include "collector/launch/correlation.h"
#include "stackmerge/rules/pools.h"

struct stack_resolver;

// Who makes a CUDA call that allocates.
struct allocator {
    uint8_t pool;
    bool is_library; // one of CUDA's, for itself
};

// As symbolizer_new.
struct stack_resolver *stack_resolver_new(struct profile *profile, bool reads_symbols);
void stack_resolver_free(struct stack_resolver *resolver);
// The id in the profile of the catalog's stack, put below the profile's `root`. NO_ID if it found no room.
uint32_t stack_resolver_stack(struct stack_resolver *resolver, uint32_t root, uint32_t catalog_stack);
// The same at the profile's root, where a transfer has its peer as a frame.
uint32_t stack_resolver_site(struct stack_resolver *resolver, struct launch_site site);
// The same, for the stack that captured a graph's node. Every stack that replays gets its own copy of each,
// so they have a cap, past which a new one is NO_ID.
uint32_t stack_resolver_capture(struct stack_resolver *resolver, uint32_t replay, uint32_t catalog_stack);
// Whether the stack that was last asked for had no room for the ranges that were open.
bool stack_resolver_lacked_ranges(const struct stack_resolver *resolver);
// For that stack too.
struct allocator stack_resolver_allocator(const struct stack_resolver *resolver);
// What the graph's node that was last asked for hands to other GPUs.
struct traffic stack_resolver_take_traffic(struct stack_resolver *resolver);
