#include "stackmerge/analysis/ranks/task_rates.h"

#include <errno.h>
#include <sys/param.h>

struct task {
    const char *name; // the key
    struct {
        double ns;
        int64_t runs;
    } by_rank[];
};

struct task_line {
    uint32_t task, row; // the key
    double all_ns, ns[];
};

void task_rates_init(struct task_rates *rates, uint32_t ids) {
    *rates = (struct task_rates){.ids = ids};
    table_init(&rates->tasks, sizeof(const char *),
               sizeof(struct task) + ids * sizeof *((struct task *)NULL)->by_rank, NO_ID);
    table_init(&rates->lines, offsetof(struct task_line, all_ns),
               sizeof(struct task_line) + ids * sizeof(double), NO_ID);
}

void task_rates_free(struct task_rates *rates) {
    table_clear(&rates->tasks);
    table_clear(&rates->lines);
}

int task_rates_add(struct task_rates *rates, const char *task, struct rank_cell work, int64_t runs) {
    uint32_t key[] = {table_intern(&rates->tasks, (const void *)&task), work.row};
    uint32_t id = key[0] == NO_ID ? NO_ID : table_intern(&rates->lines, key);
    if (id == NO_ID)
        return -ENOMEM;
    struct task *sums = table_row(&rates->tasks, key[0]);
    struct task_line *line = table_row(&rates->lines, id);
    sums->by_rank[work.rank].ns += work.ns;
    sums->by_rank[work.rank].runs += runs;
    line->ns[work.rank] += work.ns;
    line->all_ns += work.ns;
    rates->has_runs |= runs > 0;
    return 0;
}

// A run counts when it ends, so work without one is that of a run that goes on.
static double runs_of(const struct task *task, uint32_t rank) {
    return task->by_rank[rank].ns > 0 ? (double)MAX(task->by_rank[rank].runs, 1) : 0;
}

static void compare_line(const struct task_rates *rates, const struct task_line *line,
                         struct rank_comparison *comparison, struct table *cells) {
    const struct task *task = table_row(&rates->tasks, line->task);
    double all_runs = 0;
    double all_ns = 0;
    for (uint32_t id = 0; id < rates->ids; id++) {
        all_runs += runs_of(task, id);
        all_ns += task->by_rank[id].ns;
    }
    for (struct rank *rank = comparison->ranks; rank < comparison->ranks + comparison->count; rank++) {
        double runs = runs_of(task, rank->id);
        if (runs == 0 || runs == all_runs)
            continue;
        double others_ns = (line->all_ns - line->ns[rank->id]) / (all_runs - runs);
        double excess_ns = line->ns[rank->id] - runs * others_ns;
        uint32_t cell = table_find(cells, &(struct rank_cell){line->row, USE_WORK, .rank = rank->id});
        if (cell != NO_ID)
            ((struct rank_cell *)table_row(cells, cell))->excess_ns += excess_ns;
        rank->excess_ns += excess_ns / rank->weight;
        double run_ns = (all_ns - task->by_rank[rank->id].ns) / (all_runs - runs);
        rank->doubt_ns = MAX(rank->doubt_ns, run_ns / rank->weight);
    }
}

void task_rates_compare(const struct task_rates *rates, struct rank_comparison *comparison,
                        struct table *cells) {
    for (uint32_t id = 0; id < rates->lines.count; id++)
        compare_line(rates, table_row(&rates->lines, id), comparison, cells);
}
