// Statistics of a set of durations, in a form that merges exactly. All zero is the empty set.
#pragma once

#include <stdint.h>

// Bin 0 counts durations of 0; bin n > 0 those from 2^(n-1) up to, but without, 2^n nanoseconds.
enum { DURATION_BINS = 64 };

// Far above 2^63 durations of 2^63 ns each. A file may claim as much, and sums stop there.
#define MAX_SUM_OF_SQUARES 1e100

struct durations {
    int64_t count, min, max;
    double sum_of_squares;
    uint64_t bins;       // a bit for each bin in use
    int64_t *bin_counts; // one for each bit, lowest first; NULL while one bin holds everything
};

// The set with `count` > 0 members, each of `ns` >= 0. It owns no memory.
struct durations durations_of(int64_t ns, int64_t count);
// Returns 0, or -ENOMEM with `into` unchanged. `from` keeps its memory.
int durations_merge(struct durations *into, const struct durations *from);
int64_t durations_in_bin(const struct durations *durations, int bin);
// As near as the bins tell: the mean, if that lies in the median's bin.
int64_t durations_median(const struct durations *durations, int64_t mean_ns);
// Moves those in `bin` and above to the set that it returns. Where both keep some, the limits between them
// and their squares are estimates. Both then point into the memory that `durations` had, and own none.
struct durations durations_split(struct durations *durations, int bin);
// The standard deviation, given their sum.
int64_t durations_deviation(const struct durations *durations, int64_t total_ns);
void durations_free(struct durations *durations);
