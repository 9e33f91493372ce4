// Fast 64-bit hashing. Inline, because the launching thread hashes every Python frame.
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint64_t hash_mix(uint64_t hash, uint64_t word) {
    __extension__ unsigned __int128 product =
        (unsigned __int128)(hash ^ word ^ 0x2d358dccaa6c78a5U) * 0x9e3779b97f4a7c15U;
    // Adding the old hash keeps `hash` and `word` from being interchangeable.
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) + hash;
}

static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t size) {
    const unsigned char *bytes = data;
    hash = hash_mix(hash, size);
    for (; size >= 8; size -= 8, bytes += 8) {
        uint64_t word;
        memcpy(&word, bytes, 8);
        hash = hash_mix(hash, word);
    }
    uint64_t tail = 0;
    while (size)
        tail = tail << 8 | bytes[--size];
    return hash_mix(hash, tail);
}
