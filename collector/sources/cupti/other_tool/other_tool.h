// What another tool in the process has asked of CUPTI, so that it can be put aside once the tool has
// finished, and put back when it starts again: torch.profiler subscribes once and never leaves. For one
// thread at a time.
#pragma once

#include "collector/sources/cupti/client/api.h"

#include <stdbool.h>

enum { ALL_IDS = -1 };

// Whether CUPTI has the tool's settings, and the tool is getting ready, recording, or has records to fetch.
bool other_tool_is_busy(void);
// CUPTI must not be ours. Puts the tool's settings back, unless a new subscriber is about to replace them.
void other_tool_restore(bool is_new);
// Switches off what it left on, gives it its last records, and ends its subscription.
void other_tool_suspend(void);
// A launch that is under way as records are switched off can leave CUPTI with a buffer, which would then take
// the next tool's records. These fetch it, before those are switched on: ours for the tool, and its for us.
void other_tool_recall_our_buffers(void);
void other_tool_recall_its_buffers(void);
// Passes on a buffer that is not ours, if the tool's callback for buffers is known.
void other_tool_give_back(CUcontext context, uint32_t stream, uint8_t *data, size_t size, size_t used);
// The handle that now stands for the one that a tool was given. NULL if it believes that it is subscribed,
// though it has been suspended or replaced.
CUpti_SubscriberHandle other_tool_handle_for(CUpti_SubscriberHandle given);
// Whether any tool has asked CUPTI for several subscribers. Those are never put aside.
bool other_tool_has_shared(void);

// What it has done.
void other_tool_note_subscribe(CUpti_SubscriberHandle subscriber, CUpti_CallbackFunc callback, void *data);
void other_tool_note_shared(CUpti_SubscriberHandle subscriber);
void other_tool_note_unsubscribe(CUpti_SubscriberHandle given);
void other_tool_note_finalize(void);
// `domain` and `id` may be ALL_IDS.
void other_tool_note_callbacks(CUpti_SubscriberHandle given, int64_t domain, int64_t id, bool on);
void other_tool_note_clock(CUpti_TimestampCallbackFunc clock);
void other_tool_note_kind(CUpti_ActivityKind kind, bool on);
void other_tool_note_forced_flush(void);
// Registers its callbacks for buffers, behind ours, which count those.
CUptiResult other_tool_register_buffers(CUpti_BuffersCallbackRequestFunc request,
                                        CUpti_BuffersCallbackCompleteFunc complete);
