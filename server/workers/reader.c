#include "base/background_thread.h"
#include "base/clock.h"
#include "server/workers/job_queries.h"
#include "server/workers/query_time.h"
#include "server/workers/workers.h"
#include "stackmerge/history/downsample.h"

#include <errno.h>
#include <event2/http.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { LIVE_SAMPLES = 150000, NICENESS = 10 };

// What a page cannot tell from its profile, a line each.
static void write_notes(char *notes, size_t size, const struct query *query, const struct plan *plan,
                        const struct profile *profile) {
    char widening[160] = "";
    bool is_open = plan->range.end_ns == INT64_MAX;
    if (plan->is_widened && !query->wanted.recent_ns && !query->jobs[0])
        (void)snprintf(widening, sizeof widening, "This shows from %s%s%s, since the history is no finer.\n",
                       query_time_write(plan->range.start_ns).text, is_open ? "" : " to ",
                       is_open ? "" : query_time_write(plan->range.end_ns).text);
    bool awaits = !profile_sizes(profile).samples && !*query->description && !plan->leaves_out_older;
    int length = snprintf(
        notes, size, "%s%s%s%s%s", query->description, *query->description ? "\n" : "", widening,
        plan->leaves_out_older ? "This is the last day of data. For more, end the address in ?from=-30d\n"
                               : "",
        awaits ? "Nothing has arrived yet. Start a job with: cuflame run --push URL -- COMMAND\n" : "");
    if (length > 0 && (size_t)length < size)
        notes[length - 1] = '\0';
}

struct live_page {
    struct bytes *body;
    struct downsample_shape shape;
};

static int pack_outline(void *context, const struct profile *profile, const struct page *page) {
    const struct live_page *live = context;
    struct profile *outline = downsample_new(profile, &live->shape);
    int result = outline ? page_data_pack(live->body, outline, page) : -ENOMEM;
    profile_free(outline);
    return result;
}

static int render_page(struct http_answer *answer, const struct profile *profile, const struct query *query) {
    struct live_page live = {&answer->body,
                             {LIVE_SAMPLES, query->wanted.focus.start_ns, query->wanted.focus.end_ns, NULL}};
    int result = page_write_with_phases(pack_outline, &live, profile, &query->request.page);
    answer->type = "application/json";
    answer_add_header(answer, "Content-Encoding", "gzip");
    return result;
}

// Not every format has room for them.
static void add_losses(struct http_answer *answer, const struct profile *profile) {
    char list[sizeof answer->headers->value] = "";
    for (uint32_t loss = 0; loss < profile_sizes(profile).measures[MEASURE_LOSS]; loss++) {
        size_t used = strlen(list);
        char *name = profile_loss(profile, loss)
                         ? evhttp_uriencode(profile_measure(profile, MEASURE_LOSS, loss)->name, -1, false)
                         : NULL;
        if (name)
            (void)snprintf(list + used, sizeof list - used, "%s%s=%lld", used ? ", " : "", name,
                           (long long)profile_loss(profile, loss));
        free(name);
    }
    if (*list)
        answer_add_header(answer, "Cuflame-Losses", "%s", list);
}

static int render_export(struct http_answer *answer, const struct profile *profile, const struct query *query,
                         const struct plan *plan, struct error *error) {
    struct memory_stream text;
    int result = export_render(&text, profile, &query->request, error);
    answer->body = (struct bytes){text.data, text.size};
    answer->type = export_formats[query->request.format].media_type;
    add_losses(answer, profile);
    if (plan->range.start_ns)
        answer_add_header(answer, "Cuflame-From", "%s", query_time_write(plan->range.start_ns).text);
    if (plan->range.end_ns != INT64_MAX)
        answer_add_header(answer, "Cuflame-To", "%s", query_time_write(plan->range.end_ns).text);
    return result;
}

static int work_out(struct state *state, struct database *database, struct query *query,
                    struct http_answer *answer, struct error *error) {
    struct plan plan = {0};
    struct narrowing narrowing = {0};
    struct profile *profile = NULL;
    char notes[sizeof query->description + 512];
    int result = narrow_to_job(&narrowing, state, query, error);
    if (result == 0)
        result = plan_make(&plan, database, &query->wanted, error);
    if (result == 0)
        result = gather(&profile, &plan, &query->choice, error);
    if (result == 0 && export_request_find_metric(&query->request, profile, error) < 0)
        result = -EBADRQC;
    if (result == 0) {
        if (query->reaches_now)
            job_board_refresh(&state->board, profile);
        query->request.page.keeps_runs_apart = true;
        query->request.page.is_live = query->kind == QUERY_PAGE && query->reaches_now;
        write_notes(notes, sizeof notes, query, &plan, profile);
        query->request.page.notes = notes;
        result = query->kind == QUERY_PAGE ? error_from_code(error, render_page(answer, profile, query))
                                           : render_export(answer, profile, query, &plan, error);
        query->request.page.notes = NULL;
    }
    state_suspect(state, plan.damaged);
    if (plan.damaged)
        error_set(error, result, "%s; ask again, once it is set aside", error->text);
    narrowing_free(&narrowing);
    profile_free(profile);
    segments_free(&plan.segments);
    return result;
}

void reader_run(struct state *state, struct database *database) {
    (void)setpriority(PRIO_PROCESS, (id_t)current_thread_id(), getpriority(PRIO_PROCESS, 0) + NICENESS);
    for (struct work_item *item; (item = work_queue_take(&state->queries, true));) {
        int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
        struct error error;
        int result = item->query->kind >= QUERY_JOBS
                         ? job_queries_answer(state, database, item->query, &item->answer, &error)
                         : work_out(state, database, item->query, &item->answer, &error);
        item->answer.status = 200;
        if (result < 0)
            answer_with_text(&item->answer,
                             result == -ELOOP || result == -EBADRQC ? 400
                             : result == -ESRCH                     ? 404
                             : result == -EOVERFLOW                 ? 422
                                                                    : 500,
                             error.text);
        state->query_counts[result < 0 ? QUERY_FAILED : QUERY_ANSWERED]++;
        state->query_ns += clock_ns(CLOCK_MONOTONIC) - start_ns;
        work_queue_put(&state->answered, item);
        malloc_trim(0); // or the process would stay as large as its largest query
    }
}
