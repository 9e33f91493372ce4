#include "exporters/receive/store.h"

#include "exporters/receive/delta.h"

#include <errno.h>
#include <stdlib.h>

enum { MAX_SENDERS = 1 << 15, MAX_BUCKETS = 8192 };

int store_init(struct store *store, uint32_t size) {
    table_init(&store->senders, offsetof(struct delta_id, sequence), sizeof(struct delta_id), MAX_SENDERS);
    store->older_senders = store->senders;
    return history_init(&store->history, size, MAX_BUCKETS);
}

void store_free(struct store *store) {
    history_free(&store->history);
    table_clear(&store->senders);
    table_clear(&store->older_senders);
}

// The sender's row among the recent ones, or NULL without memory.
static struct delta_id *last_from(struct store *store, const struct delta_id *id) {
    uint32_t row = table_find(&store->senders, id);
    if (row != NO_ID)
        return table_row(&store->senders, row);
    row = table_find(&store->older_senders, id);
    int64_t sequence =
        row == NO_ID ? 0 : ((struct delta_id *)table_row(&store->older_senders, row))->sequence;
    if (store->senders.count == MAX_SENDERS) {
        table_clear(&store->older_senders);
        struct table emptied = store->older_senders;
        store->older_senders = store->senders;
        store->senders = emptied;
    }
    row = table_intern(&store->senders, id);
    struct delta_id *last = row == NO_ID ? NULL : table_row(&store->senders, row);
    if (last)
        last->sequence = sequence;
    return last;
}

int store_add(struct store *store, const char *body, size_t size, int64_t shift_ns, struct profile **added,
              struct error *error) {
    *added = NULL;
    struct profile *delta = profile_new(NULL);
    struct delta_id id = {0};
    int result = delta ? delta_read(delta, &id, body, size, error) : error_from_code(error, -ENOMEM);
    struct delta_id *last = result == 0 && *id.sender ? last_from(store, &id) : NULL;
    if (result == 0 && *id.sender && !last)
        result = error_from_code(error, -ENOMEM);
    if (result == 0 && !(last && id.sequence <= last->sequence)) {
        result = error_from_code(error, history_add(&store->history, delta, shift_ns));
        // For want of memory a part of it may be in, which must not be added again.
        if (last && result != -EOVERFLOW)
            last->sequence = id.sequence;
        *added = result == 0 ? delta : NULL;
    }
    if (!*added)
        profile_free(delta);
    return result;
}
