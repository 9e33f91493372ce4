// Operations and calls, waiting to be taken in the order of their starts.
#pragma once

#include "stackmerge/model/sample_weight.h"

#include <stddef.h>

#define NOT_QUEUED INT64_MAX

// An operation on the GPU, or a CUDA call on the host.
struct interval {
    int64_t start_ns, end_ns;
    int64_t queued_ns;      // when an operation's launch returned, or NOT_QUEUED
    uint32_t stack, labels; // of the call, or of the one that launched the operation
    uint32_t call;          // the id that they share
    uint8_t activity;
    bool drains; // a call that returns only once the work before it has ended
    struct sample_weight sampling;
};

// All zero is empty.
struct interval_queue {
    struct interval *all;
    size_t first, ordered, end; // those from `first` to `end` wait, and are in order up to `ordered`
    size_t capacity;
};

// False if `limit` are waiting, or without memory.
bool interval_queue_add(struct interval_queue *queue, const struct interval *interval, size_t limit);
// Puts all that wait in order. Take them by moving `first` on.
void interval_queue_order(struct interval_queue *queue);
void interval_queue_free(struct interval_queue *queue);
