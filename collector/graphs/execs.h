// What is known of each executable graph, by CUPTI's id for it. Lock-free, for any thread. A graph that
// another has pushed out is simply unknown again.
#pragma once

#include <stdbool.h>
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

// How its latest replay ran.
enum tracing { NOT_REPLAYED, TRACED, UNTRACED };

// Notes how the next replay runs, within that opening of CUPTI. Returns whether an earlier one may have run
// otherwise.
bool execs_note_tracing(uint32_t id, uint32_t opening, enum tracing tracing);
// The replay with that correlation id is the graph's latest whose bodies have records.
void execs_begin_traced(uint32_t id, uint32_t correlation_id);
// For any replay, once it has ended or been given up.
void execs_end_replay(uint32_t id, uint32_t correlation_id);
// The correlation id of its latest traced replay, or 0 once that has ended.
uint32_t execs_traced_under_way(uint32_t id);
