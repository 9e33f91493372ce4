// The CUDA calls that cuflame times, and what they do to device memory, free of CUPTI's types.
#pragma once

#include "call_role.h"
#include "error.h"
#include "events.h"

enum { MAX_CALL_NAME = 48 };

// One for each of CUPTI's callback ids. It lasts for ever.
struct call_kind {
    enum call_role role;
    uint8_t effect; // 0 if it changes no device memory
    bool may_use_managed;
    char name[MAX_CALL_NAME]; // without "_v2" and "_ptsz", which no source code shows
};

// Its pointers last until the callback returns.
struct call {
    const struct call_kind *kind;
    uint32_t id, context_id;
    void *context;
    const void *parameters, *result;
};

// For a name as CUPTI has it.
struct call_kind calls_describe(const char *name);
// Once a call with an effect has returned: fills the event's kind, address, bytes and other. False if it
// failed.
bool calls_read_effect(const struct call *call, struct event *event);
