// What a heartbeat says of its process, taken alone. docs/status.md has the rules.
#pragma once

#include "stackmerge/model/heartbeat.h"

enum process_state {
    PROCESS_STUCK, // the gravest first
    PROCESS_SILENT,
    PROCESS_WAITING,
    PROCESS_WORKING,
    PROCESS_IDLE,
    PROCESS_DORMANT,
    PROCESS_ENDED,
    PROCESS_STATES
};

extern const char *const process_state_names[PROCESS_STATES];

// A process without progress for less than this is at work.
#define SHORTEST_QUIET_NS (2 * SECOND)

struct activity_now {
    enum process_state state;              // neither silent nor ended
    const struct heartbeat_thread *thread; // the one that matters most, or NULL
    const struct heartbeat_launch *launch; // NULL unless the process waits for one that has run for long
    bool waits_for_ranks, is_compiling;
};

struct activity_now heartbeat_judge(const struct heartbeat *heartbeat);
// It has launched nothing since it was attached to, and yet its GPU is busy.
bool heartbeat_has_unseen_work(const struct heartbeat *heartbeat);
// Whether it should have been heard from by that Unix time.
bool process_is_overdue(const struct process *process, int64_t now_ns);
// Whether it ran on this host, and no longer does.
bool process_is_gone(const struct process *process);
