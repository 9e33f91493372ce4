// Another tool's records go into memory of ours first, and are copied as CUPTI gives it back. The tool may
// free its buffer at once, while ours can wait in quarantine for a launch that still writes to it.
#pragma once

#include <stddef.h>
#include <stdint.h>

// What CUPTI is to get in place of the tool's buffer. Without memory, that is the buffer itself.
uint8_t *shadow_buffers_wrap(uint8_t *data, size_t size);
// The tool's buffer, with the first `used` bytes of what CUPTI has given back.
uint8_t *shadow_buffers_unwrap(uint8_t *data, size_t used);
