#include "collector/sources/cupti/streams.h"

#include "base/table.h"

enum { MAX_STREAMS = 1 << 16 };

struct stream {
    uint32_t context, id; // the key
    uint64_t start_ns, end_ns;
    bool is_kernel;
};

static struct table streams = {
    .key_size = offsetof(struct stream, start_ns), .row_size = sizeof(struct stream), .limit = NO_ID};

void streams_take(struct operation *operation) {
    if (operation->is_migration || !operation->start_ns || operation->end_ns < operation->start_ns)
        return;
    if (streams.count == MAX_STREAMS)
        table_truncate(&streams, 0);
    struct stream taken = {operation->context, operation->stream, operation->start_ns, operation->end_ns,
                           operation->kind == FRAME_KERNEL};
    uint32_t row = table_intern(&streams, &taken);
    if (row == NO_ID)
        return;
    struct stream *last = table_row(&streams, row);
    if (taken.is_kernel && last->is_kernel && last->start_ns <= taken.start_ns &&
        taken.start_ns < last->end_ns && last->end_ns <= taken.end_ns)
        operation->start_ns = last->end_ns;
    *last = taken;
}

int64_t streams_last_end(const struct operation *operation) {
    uint32_t row =
        table_find(&streams, &(struct stream){.context = operation->context, .id = operation->stream});
    return row == NO_ID ? 0 : (int64_t)((const struct stream *)table_row(&streams, row))->end_ns;
}
