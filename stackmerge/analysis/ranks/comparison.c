#include "stackmerge/analysis/ranks/comparison.h"

#include "base/rounding.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// Of a rank's active time: the least excess that makes it a straggler, and the least that lists a line.
#define MIN_EXCESS 0.1
#define MIN_ESTIMATED_EXCESS 0.2
#define MIN_LINE_DIFFERENCE 0.01
#define MIN_EXCESS_NS 1e7
// Nobody knows where in a bucket the work lay, so this much of the time that a weight adds is in doubt.
#define MAX_DOUBT_NS 2.5e8

static int rising(double a, double b) {
    return (a > b) - (a < b);
}

static int by_value(const void *left, const void *right) {
    return rising(*(const double *)left, *(const double *)right);
}

double median_of(double *values, size_t count) {
    qsort(values, count, sizeof *values, by_value);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

double rank_waiting_ns(const struct rank *rank) {
    return rank->ns[USE_QUEUED] + rank->ns[USE_COLLECTIVE];
}

double rank_active_ns(const struct rank *rank) {
    return rank->ns[USE_WORK] + rank->ns[USE_IDLE] + rank_waiting_ns(rank);
}

double rank_excess_share(const struct rank *rank) {
    return rank->own_ns > rank->median_ns ? (rank->own_ns - rank->median_ns) / rank_active_ns(rank) : 0;
}

static int by_own_time(const void *left, const void *right) {
    const struct rank *a = left;
    const struct rank *b = right;
    return a->own_ns != b->own_ns ? rising(b->own_ns, a->own_ns) : strverscmp(a->name, b->name);
}

static int by_excess_over_others(const void *left, const void *right) {
    const struct rank *a = left;
    const struct rank *b = right;
    int order = rising((double)rounded(b->excess_ns), (double)rounded(a->excess_ns));
    return order ? order : by_own_time(left, right);
}

static void find_stragglers(struct rank_comparison *comparison, bool counts_idle) {
    struct rank *ranks = comparison->ranks;
    size_t count = comparison->count;
    double least_ns = MIN_EXCESS_NS;
    for (size_t i = 0; i < count; i++) {
        ranks[i].own_ns = ranks[i].ns[USE_WORK] + (counts_idle ? ranks[i].ns[USE_IDLE] : 0);
        double whole = (double)(int64_t)ranks[i].weight;
        whole += whole < ranks[i].weight;
        double doubt_ns = MIN(ranks[i].own_ns * (1 - ranks[i].weight / whole), MAX_DOUBT_NS);
        least_ns = comparison->by_task ? least_ns : MAX(least_ns, doubt_ns);
    }
    qsort(ranks, count, sizeof *ranks, comparison->by_task ? by_excess_over_others : by_own_time);
    comparison->counts_idle = counts_idle;
    comparison->stragglers = 0;
    size_t upper = (count - 2) / 2; // the middle of the others
    size_t lower = (count - 1) / 2;
    for (size_t i = 0; i < count; i++) {
        struct rank *rank = &ranks[i];
        rank->median_ns = comparison->by_task
                              ? rank->own_ns - rank->excess_ns
                              : (ranks[upper + (upper >= i)].own_ns + ranks[lower + (lower >= i)].own_ns) / 2;
        rank->straggles =
            comparison->stragglers == i && rank->own_ns - rank->median_ns >= MAX(least_ns, rank->doubt_ns) &&
            rank_excess_share(rank) >= (comparison->is_estimate ? MIN_ESTIMATED_EXCESS : MIN_EXCESS);
        comparison->stragglers += rank->straggles;
    }
}

static int by_excess(const void *left, const void *right) {
    const struct rank_line *a = left;
    const struct rank_line *b = right;
    int order = rising(b->ns - b->median_ns, a->ns - a->median_ns);
    return order ? order : rising(a->row, b->row);
}

static int by_line(const void *left, const void *right) {
    const struct rank_cell *a = left;
    const struct rank_cell *b = right;
    return a->row != b->row ? rising(a->row, b->row) : rising(a->use, b->use);
}

// `cells` are one line's, and `values` is zero for each id. A rank that lacks the line has no time there.
static struct rank_line compare_line(const struct rank_comparison *comparison, const struct rank_cell *cells,
                                     size_t count, double *values, double *others) {
    for (size_t i = 0; i < count; i++)
        values[cells[i].rank] = cells[i].ns;
    for (size_t i = 0; i < comparison->count; i++)
        others[i] = values[comparison->ranks[i].id] / comparison->ranks[i].weight;
    for (size_t i = 0; i < count; i++)
        values[cells[i].rank] = 0;
    return (struct rank_line){cells->row, cells->use, others[0],
                              median_of(others + 1, comparison->count - 1)};
}

// Only the first rank's cell is needed, since it has its excess.
static struct rank_line compare_line_by_task(const struct rank *first, const struct rank_cell *cells,
                                             size_t count) {
    struct rank_cell own = {0};
    for (size_t i = 0; i < count; i++)
        own = cells[i].rank == first->id ? cells[i] : own;
    return (struct rank_line){cells->row, cells->use, own.ns / first->weight,
                              (own.ns - own.excess_ns) / first->weight};
}

static int find_lines(struct rank_comparison *comparison, const struct table *table, uint32_t ids) {
    struct rank_cell *cells = calloc((size_t)table->count + 1, sizeof *cells);
    double *values = calloc(ids + comparison->count, sizeof *values);
    comparison->lines = calloc((size_t)table->count + 1, sizeof *comparison->lines);
    size_t count = cells && values && comparison->lines ? table->count : 0;
    int result = count == table->count ? 0 : -ENOMEM;
    if (count) {
        memcpy(cells, table->rows, count * sizeof *cells);
        qsort(cells, count, sizeof *cells, by_line);
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_line(&cells[first], &cells[end]) == 0)
            end++;
        if (cells[first].use == USE_IDLE && !comparison->counts_idle)
            continue;
        struct rank_line line =
            comparison->by_task ? compare_line_by_task(comparison->ranks, &cells[first], end - first)
                                : compare_line(comparison, &cells[first], end - first, values, values + ids);
        if (fabs(line.ns - line.median_ns) >= MIN_LINE_DIFFERENCE * rank_active_ns(comparison->ranks))
            comparison->lines[comparison->line_count++] = line;
    }
    if (count)
        qsort(comparison->lines, comparison->line_count, sizeof *comparison->lines, by_excess);
    free(cells);
    free(values);
    return result;
}

// Where no collective shows, idle time may be waiting of a kind that is not recorded, which would even out
// any difference in work. In a pool it is the wait for the next task.
int comparison_judge(struct rank_comparison *comparison, const struct table *cells, uint32_t ids) {
    find_stragglers(comparison, comparison->has_collectives);
    if (!comparison->has_collectives && !comparison->stragglers && !comparison->is_pool)
        find_stragglers(comparison, true);
    return comparison->stragglers ? find_lines(comparison, cells, ids) : 0;
}

const struct rank_line *comparison_culprit(const struct rank_comparison *comparison) {
    const struct rank_line *first = comparison->lines;
    return comparison->line_count && first->ns > first->median_ns ? first : NULL;
}
