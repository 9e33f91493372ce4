// The server's threads. Each runs with a connection of its own, until its queue closes or the server stops.
#pragma once

#include "server/workers/state.h"

// Checks deltas and writes them to the inbox, many in one commit. It answers only after that.
void ingest_run(struct state *state, struct database *database);
// Folds the inbox, rolls the segments up, and keeps to the cap on disk.
void compactor_run(struct state *state, struct database *database);
// Answers queries, and gives way to the others for the processor.
void reader_run(struct state *state, struct database *database);
void surveyor_run(struct state *state, struct database *database);
