// What is known of each executable graph, by CUPTI's id for it. Lock-free, for any thread. A graph that
// another has pushed out is simply unknown again.
#pragma once

#include <stdint.h>

enum exec_kind {
    EXEC_UNKNOWN,     // its first replays will tell
    EXEC_PLAIN,       // each replay has a record for all that it runs, under the replay's correlation id
    EXEC_CONDITIONAL, // the bodies of its conditional nodes have records, without a correlation id
    EXEC_HIDES_WORK,  // it launches graphs from the device
    EXEC_HIDES_TURNS, // it has conditional nodes, of whose bodies CUPTI records only the last turn
    EXEC_UNTRACEABLE, // it uses dynamic parallelism: a replay that CUPTI traces dies of an illegal
                      // instruction
};

struct exec {
    enum exec_kind kind;
    uint32_t body_records; // the most that one replay has had
};

struct exec execs_find(uint32_t id);
void execs_note(uint32_t id, struct exec exec);
