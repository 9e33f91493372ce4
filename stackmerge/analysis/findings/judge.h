// What the kinds of finding share.
#pragma once

#include "stackmerge/analysis/attribution/held.h"
#include "stackmerge/analysis/findings/evidence.h"
#include "stackmerge/analysis/findings/findings.h"

struct judge {
    struct findings *findings;
    const struct time_uses *times;
    const struct ranks *ranks;
    const struct tasks *tasks;
    struct rows *rows;
    struct steady_phase steady;
    struct evidence evidence;
    const struct efficiencies *efficiencies;
    double churn_share; // of the gaps, what allocating and freeing explain
    // The leak that would end the job soonest: whose it is, or NULL; and its finding.
    const struct gpu_use *leaking;
    struct finding leak;
};

// Each offers its findings, and returns 0 or -ENOMEM. Churn comes before the others about gaps.
int judge_churn(struct judge *judge);
int judge_pageable_copies(struct judge *judge);
int judge_waits(struct judge *judge);
int judge_host_stalls(struct judge *judge);
int judge_launches(struct judge *judge);
int judge_communication(struct judge *judge);
int judge_recompilation(struct judge *judge);
int judge_moves(struct judge *judge);
int judge_small_chunks(struct judge *judge);
int judge_idle_workers(struct judge *judge);
int judge_compiling_tasks(struct judge *judge);
int judge_products(struct judge *judge);
int judge_bandwidth(struct judge *judge);
// These come last, in this order.
int judge_leaks(struct judge *judge);
int judge_out_of_memory(struct judge *judge);
int judge_hang(struct judge *judge, const struct status *status);

struct finding judge_finding_at(const struct judge *judge, enum finding_kind kind, const char *title,
                                const struct line_evidence *line, enum symptom symptom);
// For the line that this sample is in.
struct finding judge_finding_of(const struct judge *judge, enum finding_kind kind, const char *title,
                                uint32_t sample);
// Whether the sample is of a kernel that a line runs again and again in the steady phase.
bool judge_is_steady_kernel(const struct judge *judge, uint32_t sample);
// Adds such as " (submitted at job.py:main:12)", if that is known.
void judge_say_submitter(struct finding *finding, const struct task_row *task);
// Such as "once a step", "12 times a step" or "25 times". The finding has its stake already.
struct number_text judge_how_often(const struct judge *judge, const struct finding *finding, int64_t count);
// Adds such as "The GPU sits idle once a step, typically for 80.1 ms".
void judge_say_stalls(const struct judge *judge, struct finding *finding,
                      const struct symptom_totals *stalls);
// What is left of the time of some gaps, once allocating and freeing have had their share.
int64_t judge_without_churn(const struct judge *judge, int64_t gaps_ns);
bool judge_is_worth_saying(const struct judge *judge, int64_t stake_ns);
// Whether what happens over that span does so for a good part of the steady time.
bool judge_goes_on(const struct judge *judge, struct time_span span);
// For one that ends the job.
void judge_put_first(struct judge *judge, const struct finding *finding);
// Adds such as "On rank 3: ", unless there is only one process and GPU. The sample is one of its own.
void judge_say_process(const struct judge *judge, struct finding *finding, const struct gpu_use *use,
                       uint32_t sample);
// Keeps it if it is worth saying, goes on for long enough, and its line has no larger one.
void judge_offer(struct judge *judge, const struct finding *finding, struct time_span span);
// Where findings lie outside the steady phase, the others must be worth saying beside that time too.
void judge_drop_slight(struct judge *judge);
void symptom_totals_add(struct symptom_totals *sum, const struct symptom_totals *totals);
