// Random bits for names that must not collide. Never for secrets.
#pragma once

#include "base/clock.h"
#include "base/hash.h"

#include <sys/random.h>
#include <unistd.h>

static inline uint64_t random_bits(void) {
    uint64_t bits;
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) == sizeof bits)
        return bits;
    return hash_mix((uint64_t)clock_ns(CLOCK_REALTIME), (uint64_t)getpid());
}
