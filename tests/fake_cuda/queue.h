// The simulated GPUs: each stream runs its work in order, in real time, and streams overlap freely.
#pragma once

#include "bridge.h"

#include <stdbool.h>

#define CALL(name) CUPTI_DRIVER_TRACE_CBID_##name

enum { DEVICES = 2 };

struct CUstream_st {
    uint64_t free_ns, last_start_ns;
    CUgraph capturing;
    uint32_t id;
};

extern _Thread_local CUcontext current_context;
extern _Thread_local uint32_t call_id;
extern const struct observer *_Atomic current_observer;
extern _Atomic CUresult fault;

// NULL is the default one.
CUstream queue_stream(CUstream stream);
CUgraphNode graphs_add_node(CUgraph graph, struct work work);

void queue_init(void);
// These bracket a call with its callbacks. One within another has the outer one's correlation id.
struct api_call queue_enter(CUpti_CallbackDomain domain, uint32_t callback_id, const void *parameters);
CUresult queue_leave(struct api_call *call, CUresult result);
// Within a call. In a capture it adds a node instead, and returns false.
bool queue_work(CUstream stream, struct work work);
// The same without a record. Returns its start.
uint64_t queue_occupy(CUstream stream, uint64_t duration_ns);
// Returns whether it made a record.
bool queue_record(const struct work *work);
uint32_t queue_new_stream_id(void);
void queue_tell_of_resource(uint32_t callback_id, void *descriptor);
void queue_wait(CUstream stream);
void queue_end_context(CUcontext context);
// A whole driver call: its callbacks, and between them the work.
CUresult queue_call(uint32_t callback_id, const void *parameters, CUstream stream, struct work work);
