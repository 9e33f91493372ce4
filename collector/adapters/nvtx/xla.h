// XLA's ranges. Each instruction that it runs has one, a "thunk", whose payload says where JAX traced it.
// Those become origins, and the others lose the details that would give each a name of its own.
#pragma once

#include "collector/adapters/nvtx/payloads.h"

#define XLA_DOMAIN "TSL"

// The handle of a string that it registers. That holds only what is needed of it, and lasts for ever.
const char *xla_keep(const char *text);
// In place of adapter_push_scope. `payload` may be NULL.
void xla_push(const char *domain, const char *title, const struct payload *payload);
