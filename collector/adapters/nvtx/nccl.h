// The bytes of NCCL's collectives, from the payloads of its ranges. Those of a group count where it ends,
// since that launches their kernel.
#pragma once

#include "collector/adapters/nvtx/payloads.h"

#define NCCL_DOMAIN "NCCL"

// After a range of its domain was pushed. `payload` may be NULL.
void nccl_note_call(const char *domain, const char *name, const struct payload *payload);
// For the payload that a range is popped with, which describes a new communicator.
void nccl_note_result(const char *domain, const struct payload *payload);
