// Takes a recording's heartbeat each second, on a thread of its own, so that it keeps coming whatever holds
// up the collector's thread. Saves and pushes carry the latest. Where there is none, it goes by itself: to
// the receiver, and into a small file, since a profile can be far too large to write for that.
#pragma once

#include "collector/heartbeat/progress.h"
#include "collector/settings/settings.h"
#include "exporters/push/pusher.h"

struct beacon;

// Both must outlive it; `pusher` may be NULL. NULL if there is nowhere to send one, or no thread. The rest
// take NULL, and are for the collector thread.
struct beacon *beacon_new(const struct settings *settings, struct pusher *pusher, int64_t start_ns);
// No heartbeat follows this.
void beacon_stop(struct beacon *beacon);
// Also removes its file, and so may wait for the disk.
void beacon_free(struct beacon *beacon);
// For any thread: the latest heartbeat of any, for the caller to release; or NULL.
struct heartbeat *beacon_latest_of_any(void);
void beacon_tell(struct beacon *beacon, const struct progress_seen *seen);
// Gives the row the latest heartbeat, if there is one, for the caller to release. It says where that goes.
void beacon_attach(struct beacon *beacon, struct process *process, bool is_saved, bool is_pushed);
// For a fork, whose child must not find a lock held: keeps all from taking heartbeats, and returns whether it
// could. If so, call the second on both sides.
bool beacons_hold(void);
void beacons_release(bool is_child);
