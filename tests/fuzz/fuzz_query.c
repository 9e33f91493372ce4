// The parameters of the server's three kinds of query, and what they then do to a profile.
#include "base/clock.h"
#include "outputs.h"
#include "server/workers/query.h"
#include "server/workers/query_time.h"
#include "stackmerge/view/selection.h"
#include "support.h"

#include <errno.h>

static struct profile *small_profile(void) {
    struct profile *profile = profile_new(NULL);
    const struct frame frames[] = {
        {"train", "job.py", 3, .kind = FRAME_PYTHON},
        {"step 12", "", 0, .kind = FRAME_RANGE},
        {"at::mm", "libtorch_cpu.so", 0, .kind = FRAME_NATIVE},
        {"gemm_aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "", 0, .kind = FRAME_KERNEL}};
    struct sample sample = {.labels = profile_intern_labels(profile, &(struct label){"pid", "1"}, 1),
                            .values = {7, 1}};
    for (size_t i = 0; i < sizeof frames / sizeof *frames; i++)
        sample.stack = profile_push_frame(profile, sample.stack, frames[i]);
    REQUIRE(profile_add_sample(profile, &sample) == 0);
    return profile;
}

static void require_answer(const struct query *query) {
    struct time_span range = query->wanted.range;
    REQUIRE(range.start_ns >= 0 && range.start_ns < LATEST_NS && range.end_ns >= 0);
    REQUIRE(query->wanted.focus.start_ns <= query->wanted.focus.end_ns &&
            query->wanted.focus.end_ns <= LATEST_NS);
    bool moves;
    REQUIRE(query_time_read(query_time_write(range.start_ns).text, 0, &moves) ==
            range.start_ns - range.start_ns % MILLISECOND);

    struct profile *whole = small_profile();
    struct profile *part = profile_new(NULL);
    bool *stacks;
    int result = patterns_choose(whole, query->choice.patterns, &stacks);
    struct selection selection = {0, INT64_MAX, query->choice.labels, query->choice.label_count};
    REQUIRE((result == 0 || result == -ELOOP) && selection_copy(part, whole, &selection, stacks) == 0);
    REQUIRE(profile_sizes(part).samples || selection.label_count || query->choice.patterns.count);
    if (query->kind == QUERY_EXPORT)
        free(export_text(part, query->request.format, query->request.page.reading));
    free(stacks);
    profile_free(part);
    profile_free(whole);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *parameters = strndup((const char *)data, size);
    for (enum query_kind kind = QUERY_EXPORT; kind <= QUERY_PAGE; kind++) {
        struct query *query;
        struct error error = {0};
        if (!is_refusal(query_read(&query, kind, parameters, &error), &error))
            require_answer(query);
        query_free(query);
    }
    free(parameters);
    return 0;
}
