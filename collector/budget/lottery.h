// Stratified draws. Launches come in strata of `weight` times `run`, and in each stratum `run` launches in a
// row win, from a random place on. So a launch wins with a chance of exactly one in `weight`, whatever the
// pattern of the launches, and the wins are spread evenly.
//
// A stratum keeps the weight that it began with. What a win costs changes the plan, and a weight that
// followed the plan at once would make the rest of the stratum longer than the win stood for.
#pragma once

#include "hash.h"

#include <stdbool.h>

// One launch's place in the draws. All zero comes before the first.
struct ticket {
    uint64_t place : 24, run : 8, weight : 16, stratum : 16;
};

enum { LOTTERY_MAX_RUN = 255 };

// `weight` and `run` are for a stratum that begins with it.
static inline struct ticket lottery_next(struct ticket ticket, uint16_t weight, uint8_t run) {
    if (ticket.place + 1 >= ticket.weight * ticket.run)
        return (struct ticket){0, run, weight, (uint16_t)(ticket.stratum + 1)};
    ticket.place++;
    return ticket;
}

// Its weight if it wins, or 0.
static inline uint16_t lottery_prize(struct ticket ticket, uint64_t seed) {
    uint64_t launches = (uint64_t)ticket.weight * ticket.run;
    uint64_t first = (uint32_t)hash_mix(hash_mix(seed, ticket.stratum), seed) * launches >> 32;
    uint64_t behind = ticket.place + (ticket.place < first ? launches : 0) - first;
    return behind < ticket.run ? (uint16_t)ticket.weight : 0;
}
