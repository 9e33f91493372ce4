#include "stackmerge/model/durations.h"

#include "base/rounding.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

struct durations durations_of(int64_t ns, int64_t count) {
    int bin = ns ? 64 - __builtin_clzll((uint64_t)ns) : 0;
    return (struct durations){count, ns, ns, (double)ns * (double)ns * (double)count, 1ULL << bin, NULL};
}

static int rank_of(uint64_t bins, int bin) {
    return __builtin_popcountll(bins & ((1ULL << bin) - 1));
}

int64_t durations_in_bin(const struct durations *durations, int bin) {
    if (!(durations->bins >> bin & 1))
        return 0;
    return durations->bin_counts ? durations->bin_counts[rank_of(durations->bins, bin)] : durations->count;
}

static int widen(struct durations *durations, uint64_t bins) {
    if (bins & (bins - 1)) {
        int64_t *counts = calloc((size_t)__builtin_popcountll(bins), sizeof *counts);
        if (!counts)
            return -ENOMEM;
        for (uint64_t rest = durations->bins; rest; rest &= rest - 1) {
            int bin = __builtin_ctzll(rest);
            counts[rank_of(bins, bin)] = durations_in_bin(durations, bin);
        }
        free(durations->bin_counts);
        durations->bin_counts = counts;
    }
    durations->bins = bins;
    return 0;
}

int durations_merge(struct durations *into, const struct durations *from) {
    if (!from->count)
        return 0;
    if ((from->bins & ~into->bins) && widen(into, into->bins | from->bins) < 0)
        return -ENOMEM;
    for (uint64_t rest = from->bins; rest && into->bin_counts; rest &= rest - 1) {
        int bin = __builtin_ctzll(rest);
        into->bin_counts[rank_of(into->bins, bin)] += durations_in_bin(from, bin);
    }
    if (!into->count || from->min < into->min)
        into->min = from->min;
    if (from->max > into->max)
        into->max = from->max;
    into->count += from->count;
    double squares = into->sum_of_squares + from->sum_of_squares;
    into->sum_of_squares = squares < MAX_SUM_OF_SQUARES ? squares : MAX_SUM_OF_SQUARES;
    return 0;
}

int64_t durations_median(const struct durations *durations, int64_t mean_ns) {
    int bin = 0;
    for (int64_t seen = 0; bin < DURATION_BINS - 1; bin++)
        if ((seen += durations_in_bin(durations, bin)) > durations->count / 2)
            break;
    int64_t low = MAX((int64_t)(1ULL << bin >> 1), durations->min);
    int64_t high = MIN((int64_t)((1ULL << bin) - 1), durations->max);
    return mean_ns >= low && mean_ns <= high ? mean_ns : low + (high - low) / 2;
}

struct durations durations_split(struct durations *durations, int bin) {
    struct durations above = *durations;
    above.bins = bin < DURATION_BINS ? above.bins >> bin << bin : 0;
    if (!above.bins)
        return (struct durations){0};
    if (above.bins == durations->bins) {
        *durations = (struct durations){0};
        return above;
    }
    above.bin_counts += rank_of(durations->bins, bin);
    above.count = 0;
    for (int rank = 0; rank < __builtin_popcountll(above.bins); rank++)
        above.count += above.bin_counts[rank];
    above.min = above.count == 1 ? above.max : INT64_C(1) << (__builtin_ctzll(above.bins) - 1);
    durations->bins ^= above.bins;
    durations->count -= above.count;
    durations->max = durations->count == 1 ? durations->min
                                           : (int64_t)((1ULL << (63 - __builtin_clzll(durations->bins))) - 1);
    durations->sum_of_squares =
        MIN((double)durations->count * (double)durations->min * (double)durations->max, above.sum_of_squares);
    above.sum_of_squares -= durations->sum_of_squares;
    return above;
}

int64_t durations_deviation(const struct durations *durations, int64_t total_ns) {
    if (durations->count < 2)
        return 0;
    double mean = (double)total_ns / (double)durations->count;
    double variance = durations->sum_of_squares / (double)durations->count - mean * mean;
    return square_root(variance);
}

void durations_free(struct durations *durations) {
    free(durations->bin_counts);
    *durations = (struct durations){0};
}
