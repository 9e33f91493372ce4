// Follows the launches that marker_insertion.c has put markers around. It gives the records of conditional
// nodes' bodies the correlation id of their replay, and makes one operation of the time in a launch that has
// no record. For the collector thread.
#pragma once

#include "collector/sources/source.h"

// For EVENT_MARKED and EVENT_UNTRACED_REPLAY.
void marker_tracking_note(const struct event *event);
// For each operation that is read, in place of streams_take. Returns whether it is to be counted now; a
// body's then has its correlation id.
bool marker_tracking_take(struct operation *operation);
// Once the records of a flush have been taken. `is_last` says that no more will come.
void marker_tracking_end_flush(bool is_last, const struct source_sink *sink);
// No operation that is still to be passed on starts before this Unix time. INT64_MAX if there is none.
int64_t marker_tracking_oldest_ns(void);

// A launch's operations have all been passed on this many flushes after its work has ended.
enum { MARKED_FLUSHES = 3 };
