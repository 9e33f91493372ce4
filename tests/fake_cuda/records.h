// The stand-in CUPTI's records. Each is made as its work is queued, and completed where it lies.
#pragma once

#include "bridge.h"

struct record {
    union {
        CUpti_Activity any;
        CUpti_ActivityKernel9 kernel;
        CUpti_ActivityMemcpy5 copy;
        CUpti_ActivityMemcpyPtoP4 peer;
        CUpti_ActivityMemset4 set;
        CUpti_ActivityUnifiedMemoryCounter2 migration;
    };
    struct work work;
    bool is_final;
};

void record_begin(struct record *record, const struct work *work);
// `offset` leads from the GPUs' clock to the client's. Work that has not ended by `now` gets no end.
void record_complete(struct record *record, uint64_t now, uint64_t offset);
