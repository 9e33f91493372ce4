#include "support.h"

#include "exporters/profile_json/profile_json.h"
#include "exporters/receive/store.h"
#include "exporters/report/estimate.h"
#include "stackmerge/analysis/diff/diff.h"
#include "stackmerge/history/downsample.h"
#include "stackmerge/history/history.h"
#include "stackmerge/model/coverage.h"
#include "stackmerge/view/selection.h"

// A multiple of every width used.
#define START_NS (SOME_TIME_NS - SOME_TIME_NS % (BUCKET_NS << 16))

static uint32_t nth_bucket(struct profile *profile, int nth, double coverage) {
    return profile_intern_bucket(profile, (struct bucket){START_NS + nth * BUCKET_NS, BUCKET_NS, coverage});
}

static void add_launches(struct profile *profile, int nth, double coverage, int64_t count) {
    struct sample sample = {nth_bucket(profile, nth, coverage), stack_from(profile, "f;k"),
                            .values = {[METRIC_GPU_TIME] = count, [METRIC_COUNT] = count}};
    assert_int_equal(profile_add_sample(profile, &sample), 0);
}

// A quarter of 400 launches, and then all of 100.
static struct profile *mixed_profile(void) {
    struct profile *profile = profile_new(NULL);
    add_launches(profile, 0, 0.25, 400);
    add_launches(profile, 1, 1, 100);
    return profile;
}

static double coverage_from(const struct profile *profile, int nth, int64_t *live_bytes) {
    struct profile *part = profile_new(NULL);
    struct selection selection = {START_NS + nth * BUCKET_NS, .to_ns = INT64_MAX};
    assert_int_equal(selection_copy(part, profile, &selection, NULL), 0);
    double coverage = profile_coverage(part);
    *live_bytes = total_of(part, METRIC_LIVE);
    profile_free(part);
    return coverage;
}

TEST(it_is_the_mean_by_operations_of_the_buckets_in_use) {
    struct profile *profile = profile_new(NULL);
    assert_true(profile_coverage(profile) == 1);
    add_launches(profile, 1, 1, 100);
    nth_bucket(profile, 0, 0.25);
    assert_true(profile_coverage(profile) == 1);
    add_launches(profile, 0, 1, 400);
    assert_true(profile_coverage(profile) == 0.4);
    profile_free(profile);
}

TEST(a_bucket_without_operations_still_makes_an_estimate) {
    struct profile *profile = profile_new(NULL);
    struct point busy = {SERIES_BUSY, nth_bucket(profile, 0, 0.25), .value = 1};
    assert_int_equal(profile_add_point(profile, busy), 0);
    assert_true(profile_coverage(profile) == 0.25);
    add_launches(profile, 1, 1, INT64_MAX / 2);
    assert_true(profile_coverage(profile) > 0.999 && profile_coverage(profile) < 1);
    profile_free(profile);
}

TEST(a_range_of_exact_buckets_is_exact_whatever_is_held_from_before) {
    struct profile *profile = mixed_profile();
    struct frame call = {"cuMemAlloc", "", .kind = FRAME_CALL};
    struct sample held = {nth_bucket(profile, 0, 1), profile_push_frame(profile, ROOT_STACK, call),
                          .values[METRIC_LIVE] = 64};
    assert_int_equal(profile_add_sample(profile, &held), 0);
    int64_t live_bytes;
    assert_true(coverage_from(profile, 0, &live_bytes) == 0.4);
    assert_true(coverage_from(profile, 1, &live_bytes) == 1);
    assert_int_equal(live_bytes, 64);
    profile_free(profile);
}

TEST(merging_and_coarsening_keep_the_lowest) {
    struct profile *profile = mixed_profile();
    struct profile *sum = profile_new(NULL);
    add_launches(sum, 0, 1, 500);
    assert_int_equal(profile_merge(sum, profile), 0);
    assert_true(profile_coverage(sum) == 0.325);
    add_launches(sum, 1000, 1, 1000);
    struct profile *outline = downsample_new(sum, &(struct downsample_shape){.max_samples = 100});
    assert_true(profile_coverage(outline) == 0.625);
    assert_int_equal(profile_coarsen(sum, 2, COARSEN_EVENLY), 0);
    assert_true(profile_coverage(sum) == 0.625);
    profile_free(outline);
    profile_free(sum);
    profile_free(profile);
}

// The pusher's pending delta is a history too.
TEST(a_history_that_shrinks_never_claims_more) {
    struct history history;
    assert_int_equal(history_init(&history, 16, 32), 0);
    for (int nth = 0; nth < 200; nth++) {
        struct profile *delta = profile_new(NULL);
        add_launches(delta, nth, nth % 2 ? 1 : 0.25, 4);
        assert_int_equal(history_add(&history, delta, 0), 0);
        profile_free(delta);
    }
    assert_int_equal(history_shrink(&history, 4), 0);
    assert_int_equal(total_of(history.profile, METRIC_COUNT), 800);
    assert_true(profile_coverage(history.profile) >= 0.25 && profile_coverage(history.profile) <= 0.625);
    history_free(&history);
}

TEST(a_store_has_its_deltas_coverage) {
    struct profile *profile = mixed_profile();
    char *body = json_text(profile);
    struct store store;
    struct profile *added;
    struct error error;
    assert_int_equal(store_init(&store, 1000), 0);
    assert_int_equal(store_add(&store, body, strlen(body), 3 * BUCKET_NS, &added, &error), 0);
    assert_true(profile_coverage(added) == 0.4 && profile_coverage(store.history.profile) == 0.4);
    store_free(&store);
    free(body);
    profile_free(added);
    profile_free(profile);
}

TEST(a_reset_forgets_it) {
    struct profile *profile = profile_new(NULL);
    assert_int_equal(profile_intern_bucket(profile, (struct bucket){.coverage = 0.5}), TIMELESS);
    add_kernel(profile, "k", 1);
    assert_true(profile_coverage(profile) == 0.5);
    profile_reset(profile);
    add_kernel(profile, "k", 1);
    assert_true(profile_coverage(profile) == 1);
    profile_free(profile);
}

TEST(a_diff_knows_each_sides) {
    struct profile *before = profile_new(NULL);
    struct profile *after = mixed_profile();
    add_kernel(before, "f;k", 1);
    struct diff diff;
    assert_int_equal(diff_build(&diff, &(struct diff_request){{before, after}, .metric = METRIC_GPU_TIME}),
                     0);
    assert_true(diff.coverages[DIFF_BEFORE] == 1 && diff.coverages[DIFF_AFTER] == 0.4);
    assert_true(profile_coverage(diff.both) < 1);
    diff_free(&diff);
    profile_free(before);
    profile_free(after);
}

TEST(the_notice_rounds_down_and_never_to_nothing_or_all) {
    static const struct {
        double coverage;
        const char *words;
    } cases[] = {{1.0 / 50, "least 2.0% of"},    {1.0 / 6, "least 16.6% of"}, {1 - 1e-15, "least 99.9% of"},
                 {1.0 / 4096, "least 0.02% of"}, {0.001, "least 0.1% of"},    {0, "least 0.0% of"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_non_null(strstr(estimate_describe(cases[i].coverage, NULL).text, cases[i].words));
    assert_string_equal(estimate_describe(1, "before").text, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_the_mean_by_operations_of_the_buckets_in_use),
        cmocka_unit_test(a_bucket_without_operations_still_makes_an_estimate),
        cmocka_unit_test(a_range_of_exact_buckets_is_exact_whatever_is_held_from_before),
        cmocka_unit_test(merging_and_coarsening_keep_the_lowest),
        cmocka_unit_test(a_history_that_shrinks_never_claims_more),
        cmocka_unit_test(a_store_has_its_deltas_coverage),
        cmocka_unit_test(a_reset_forgets_it),
        cmocka_unit_test(a_diff_knows_each_sides),
        cmocka_unit_test(the_notice_rounds_down_and_never_to_nothing_or_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
