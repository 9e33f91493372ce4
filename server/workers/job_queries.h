// The queries about jobs.
#pragma once

#include "server/workers/job_choice.h"
#include "server/workers/query.h"
#include "server/workers/state.h"

// For QUERY_JOBS, QUERY_STATUS and QUERY_DIFF. Returns -ESRCH for a job that is not known.
int job_queries_answer(struct state *state, struct database *database, const struct query *query,
                       struct http_answer *answer, struct error *error);

// What a query for one job points into. All zero at first.
struct narrowing {
    struct status status;
    struct job_choice choice;
};

// Narrows a query that names a job. Call narrowing_free after a failure too.
int narrow_to_job(struct narrowing *narrowing, struct state *state, struct query *query, struct error *error);
void narrowing_free(struct narrowing *narrowing);
