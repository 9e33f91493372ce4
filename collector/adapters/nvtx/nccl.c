#include "collector/adapters/nvtx/nccl.h"

#include "base/prefix.h"
#include "collector/adapters/adapter.h"

#include <stdatomic.h>
#include <sys/param.h>

enum { MAX_COMMUNICATORS = 1024 };

// The oldest give way.
static struct {
    _Atomic uint64_t id, ranks;
} communicators[MAX_COMMUNICATORS];

static _Atomic uint32_t communicator_count;

// The payload of a split has its parent's number of ranks.
void nccl_note_result(const char *domain, const struct payload *payload) {
    uint64_t id;
    uint64_t ranks;
    if (!payload_read(domain, payload, FIELD_COMMUNICATOR, &id) || !id ||
        payload_read(domain, payload, FIELD_PARENT, &ranks) ||
        !(payload_read(domain, payload, FIELD_RANKS, &ranks) ||
          payload_read(domain, payload, FIELD_DEVICES, &ranks)))
        return;
    uint32_t place = communicator_count++ % MAX_COMMUNICATORS;
    communicators[place].id = 0;
    communicators[place].ranks = ranks;
    communicators[place].id = id;
}

// 0 if it is unknown.
static int64_t ranks_of(const char *domain, const struct payload *payload) {
    uint64_t id;
    if (payload_read(domain, payload, FIELD_COMMUNICATOR, &id))
        for (uint32_t i = 0; i < MIN(communicator_count, MAX_COMMUNICATORS); i++)
            if (communicators[i].id == id)
                return (int64_t)communicators[i].ranks;
    return 0;
}

// As nccl-tests reckons bus bandwidth. But for these three, a message's size is that of one rank's part.
static int64_t bus_bytes_of(const char *name, int64_t bytes, int64_t ranks) {
    if (!ranks)
        return UNKNOWN_BUS_BYTES;
    if (starts_with(name, "ncclAllReduce"))
        return 2 * (bytes - bytes / ranks);
    bool is_whole = starts_with(name, "ncclBroadcast") ||
                    (starts_with(name, "ncclReduce") && !starts_with(name, "ncclReduceScatter"));
    return is_whole ? (ranks > 1) * bytes : (ranks - 1) * bytes;
}

void nccl_note_call(const char *domain, const char *name, const struct payload *payload) {
    struct adapter_state *state = adapter_state();
    if (!state)
        return;
    struct traffic *sum = &state->collectives;
    uint64_t size;
    if (payload_read(domain, payload, FIELD_BYTES, &size)) {
        int64_t bytes = (int64_t)(size & (INT64_MAX >> 16));
        int64_t bus_bytes = 0;
        if (strcmp(name, "ncclSend") == 0)
            state->sent += bytes;
        else if (strcmp(name, "ncclRecv") == 0)
            state->received += bytes;
        else
            bus_bytes = bus_bytes_of(name, bytes, ranks_of(domain, payload));
        sum->bytes += bytes;
        sum->bus_bytes = MIN(sum->bus_bytes, bus_bytes) < 0 ? UNKNOWN_BUS_BYTES : sum->bus_bytes + bus_bytes;
    } else if (strcmp(name, "ncclGroupStart") == 0) {
        state->nccl_groups++;
    } else if (strcmp(name, "ncclGroupEnd") == 0 && state->nccl_groups) {
        state->nccl_groups--;
    }
    if (state->nccl_groups || !sum->bytes)
        return;
    if (sum->bus_bytes >= 0)
        sum->bus_bytes += MAX(state->sent, state->received); // a link carries both at once
    adapter_note_traffic(*sum);
    *sum = (struct traffic){0};
    state->sent = state->received = 0;
}
