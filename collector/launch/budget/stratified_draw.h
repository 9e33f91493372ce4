// Stratified draws. Launches come in strata of `weight` times `run`, and in each stratum `run` launches in a
// row are sampled, from a random position on. So a launch is sampled with a probability of exactly one in
// `weight`, whatever the pattern of the launches, and the samples are spread evenly.
//
// A stratum keeps the weight that it began with. A sample's cost changes the plan, and a weight that changed
// at once would bias the estimate: the stratum would grow longer than its sample stands for.
#pragma once

#include "base/hash.h"

#include <stdbool.h>

// One launch's place in the draws. All zero comes before the first.
struct stratum_position {
    uint64_t place : 24, run : 8, weight : 16, stratum : 16;
};

enum { LOTTERY_MAX_RUN = 255 };

// `weight` and `run` are for a stratum that begins with it.
static inline struct stratum_position stratified_draw_next(struct stratum_position position, uint16_t weight,
                                                           uint8_t run) {
    if (position.place + 1 >= position.weight * position.run)
        return (struct stratum_position){0, run, weight, (uint16_t)(position.stratum + 1)};
    position.place++;
    return position;
}

static inline uint32_t stratified_draw_size(struct stratum_position position) {
    return (uint32_t)position.weight * position.run;
}

// How many launches it comes after the first that wins, going round the stratum.
static inline uint32_t stratified_draw_behind(struct stratum_position position, uint64_t seed) {
    uint64_t launches = stratified_draw_size(position);
    uint64_t first = (uint32_t)hash_mix(hash_mix(seed, position.stratum), seed) * launches >> 32;
    return (uint32_t)(position.place + (position.place < first ? launches : 0) - first);
}

// Each is the stratum's weight, or 0.
struct draw {
    uint16_t weight;
    uint16_t opposite; // a second draw, of the launches half a stratum from those that win the first
};

static inline struct draw stratified_draw_at(struct stratum_position position, uint32_t behind) {
    uint16_t weight = (uint16_t)position.weight;
    uint32_t half = weight / 2U * (uint32_t)position.run;
    return (struct draw){behind < position.run ? weight : 0, behind - half < position.run ? weight : 0};
}

static inline uint16_t stratified_draw_weight(struct stratum_position position, uint64_t seed) {
    return stratified_draw_at(position, stratified_draw_behind(position, seed)).weight;
}
