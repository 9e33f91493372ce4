// A query, read from the parameters of a URL.
#pragma once

#include "exporters/formats/export.h"
#include "server/storage/gather.h"

enum query_kind {
    QUERY_EXPORT, // the words of `cuflame export`
    QUERY_REPORT, // what a live page shows, as one file
    QUERY_PAGE,   // a live page's data
    QUERY_JOBS,   // their list. This and the next two have few parameters, and only what follows
    QUERY_STATUS,
    QUERY_DIFF // of two jobs
};

enum status_form { STATUS_JSON, STATUS_TEXT, STATUS_STACKS, STATUS_FORMS };

enum { MAX_QUERY_WORDS = 256 };

struct query {
    enum query_kind kind;
    const char *jobs[DIFF_SIDES]; // their ids, or NULL
    enum status_form status_form;
    size_t width;

    struct export_request request;
    struct plan_request wanted;
    struct choice choice;
    bool reaches_now;
    bool moves;            // its range counts from now
    char description[512]; // the choice, for a page's reader; "" if all is chosen

    struct label labels[MAX_QUERY_WORDS];
    struct pattern patterns[MAX_QUERY_WORDS];
    char *text; // what the rest points into
};

// `parameters` may be NULL. Returns 0, -EINVAL or -ENOMEM; call query_free after any.
int query_read(struct query **query, enum query_kind kind, const char *parameters, struct error *error);
void query_free(struct query *query);
