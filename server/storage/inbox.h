// Where deltas are kept as they came, until they are folded.
#pragma once

#include "exporters/profile_json/profile_json.h"
#include "server/storage/segments.h"

// These belong in a transaction. Adding keeps the body and the sender's sequence together, so a delta counts
// once whenever the server dies. It returns false for a repeat.
bool inbox_add(struct database *database, const struct profile *delta, const struct delta_id *id,
               struct bytes body);
int64_t inbox_size(struct database *database);
// Forgets the senders beyond the storage's limit that have been silent longest.
void inbox_forget_senders(struct database *database);
// The time that a process's part of a delta was recorded in, taken to be without pauses.
struct time_span inbox_recorded_span(const struct process *process);
