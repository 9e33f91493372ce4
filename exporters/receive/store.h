// The receiving end: checks each delta, drops repeats, and adds the rest to a bounded history.
// Not thread-safe.
#pragma once

#include "base/error.h"
#include "stackmerge/history/history.h"

struct store {
    struct history history;
    // Each sender's last sequence number. When `senders` is full it replaces `older_senders`.
    struct table senders, older_senders;
};

// Returns 0 or -ENOMEM; call store_free after either.
int store_init(struct store *store, uint32_t size);
void store_free(struct store *store);
// `body` is JSON, gzipped or not. `shift_ns` is how far the sender's clock is behind. On success `*added` is
// the delta, for the caller to free, or NULL for a repeat. Returns 0, -EFBIG, -ENOMEM, or another negative
// errno for a delta that is malformed; nothing of that is added.
int store_add(struct store *store, const char *body, size_t size, int64_t shift_ns, struct profile **added,
              struct error *error);
