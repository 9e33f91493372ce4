// Who is responsible for each sample's time: its own process, or the other ranks that it waits for.
#pragma once

#include "stackmerge/analysis/attribution/repeats.h"
#include "stackmerge/analysis/attribution/rows.h"

// viewer/ranks.js has these too.
enum time_use {
    USE_NONE,       // calls, ranges, start-up and the time after the last launch
    USE_WORK,       // on the GPU, without communication
    USE_IDLE,       // gaps that a late launch ends again and again, and long pauses
    USE_ONE_OFF,    // other such gaps, as in warming up
    USE_QUEUED,     // the launch was in time
    USE_COLLECTIVE, // communication, and gaps that lie in it
    TIME_USES
};

struct sample_use {
    enum time_use use;
    uint32_t line, gap; // rows, or NO_ID
    int64_t ns;
    int64_t mpi_ns; // of a gap's time, what its process spent in MPI
};

struct time_uses {
    struct rows *rows;
    struct repeats repeats;
    struct sample_use *by_sample;
};

// Returns 0 or -ENOMEM; call time_uses_free after either.
int time_uses_build(struct time_uses *uses, struct rows *rows);
// It may also be all zero.
void time_uses_free(struct time_uses *uses);
