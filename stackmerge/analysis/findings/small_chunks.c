// Tasks so short that the GPU mostly waits while they are handed out and set going.
#include "stackmerge/analysis/findings/judge.h"

#include <sys/param.h>

// Any longer wait for the next task is the client's doing.
#define MAX_HAND_OVER_NS (5 * MILLISECOND)

static int64_t lost_ns(const struct small_task *task) {
    int64_t runs = task->row->runs;
    return task->gaps_ns +
           (task->between_ns / runs < MAX_HAND_OVER_NS ? task->between_ns : runs * MAX_HAND_OVER_NS);
}

int judge_small_chunks(struct judge *judge) {
    const struct table *tasks = &judge->evidence.small_tasks;
    const struct small_task *worst = NULL;
    struct task_row all = {0};
    for (uint32_t id = 0; id < tasks->count; id++) {
        const struct small_task *task = table_row(tasks, id);
        worst = worst && lost_ns(worst) >= lost_ns(task) ? worst : task;
        all.idle_ns += lost_ns(task);
        all.gpu_ns += task->row->gpu_ns;
        all.runs += task->row->runs;
    }
    if (!worst || !worst->busiest_ns || all.idle_ns <= all.gpu_ns)
        return 0;
    struct finding finding = judge_finding_of(judge, FINDING_SMALL_CHUNKS,
                                              "Tasks are too small to keep the GPU busy", worst->busiest);
    finding.stake_ns = all.idle_ns;
    finding.count = all.runs;
    TEXT_APPEND(finding.evidence, "%s tasks, %s%.200s", text_of_count(all.runs).text,
                tasks->count > 1 ? "above all " : "all of them ", task_name(worst->row));
    judge_say_submitter(&finding, worst->row);
    TEXT_APPEND(finding.evidence, ", give the GPU %s of work each, and keep it waiting for %s.",
                text_of_duration(all.gpu_ns / all.runs).text, text_of_duration(all.idle_ns / all.runs).text);
    TEXT_APPEND(
        finding.advice,
        "Give each task more data. In Dask, raise chunks= or array.chunk-size for arrays, and blocksize= or "
        "repartition(partition_size=) for frames; hundreds of MB suit a GPU.");
    judge_offer(judge, &finding, (struct time_span){0});
    return 0;
}
