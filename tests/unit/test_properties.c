// Merging and conservation, on profiles made from fixed seeds.
#include "exporters/profile_json/profile_json.h"
#include "stackmerge/analysis/summary.h"
#include "support.h"

enum { SEEDS = 100, OPERATIONS = 200 };

static struct profile *from_seed(uint64_t seed, const struct profile_limits *limits) {
    struct profile *profile = profile_new(limits);
    fill_randomly(profile, seed, OPERATIONS);
    return profile;
}

// Frees `from`.
static struct profile *merged(struct profile *into, struct profile *from) {
    assert_int_equal(profile_merge(into, from), 0);
    profile_free(from);
    return into;
}

static struct profile_limits tight_limits(uint64_t seed) {
    random_seed(seed);
    struct profile_limits limits = {.string_bytes = random_below(200)};
    uint32_t *caps[] = {&limits.frames, &limits.stacks, &limits.label_sets, &limits.buckets, &limits.samples};
    for (size_t i = 0; i < COUNT_OF(caps); i++)
        *caps[i] = random_below(1U << random_below(8));
    return limits;
}

static int64_t series_total(const struct profile *profile, enum series_kind series) {
    int64_t total = 0;
    for (uint32_t id = 0; id < profile_sizes(profile).points; id++)
        total += profile_point(profile, id)->series == series ? profile_point(profile, id)->value : 0;
    return total;
}

static void assert_same_totals(const struct profile *left, const struct profile *right) {
    for (enum metric metric = 0; metric < METRICS; metric++)
        assert_int_equal(total_of(left, metric), total_of(right, metric));
    assert_int_equal(series_total(left, SERIES_BUSY), series_total(right, SERIES_BUSY));
    assert_int_equal(profile_loss(left, LOSS_BAD_TIME), profile_loss(right, LOSS_BAD_TIME));
}

TEST(merging_in_any_order_equals_recording_together) {
    for (uint64_t seed = 0; seed < 3UL * SEEDS; seed += 3) {
        struct profile *together = profile_new(NULL);
        for (uint64_t part = 0; part < 3; part++)
            fill_randomly(together, seed + part, OPERATIONS);
        struct profile *forward =
            merged(merged(from_seed(seed, NULL), from_seed(seed + 1, NULL)), from_seed(seed + 2, NULL));
        struct profile *backward =
            merged(from_seed(seed + 2, NULL), merged(from_seed(seed + 1, NULL), from_seed(seed, NULL)));
        assert_same_profile(forward, together);
        assert_same_profile(backward, together);
        profile_free(together);
        profile_free(forward);
        profile_free(backward);
    }
}

TEST(full_tables_lose_no_time) {
    int64_t overflowed = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct profile_limits limits = tight_limits(seed);
        struct profile *whole = from_seed(seed, NULL);
        struct profile *capped[] = {from_seed(seed, &limits),
                                    merged(profile_new(&limits), from_seed(seed, NULL))};
        for (size_t i = 0; i < COUNT_OF(capped); i++) {
            assert_same_totals(capped[i], whole);
            assert_true(profile_sizes(capped[i]).samples <= limits.samples + limits.buckets + 1);
            struct summary summary;
            assert_int_equal(summary_build(&summary, capped[i], DEFAULT_METRIC, NULL), 0);
            assert_int_equal(summary.whole.totals.kernels.count, OPERATIONS);
            overflowed += summary.whole.totals.other;
            summary_free(&summary);
            profile_free(capped[i]);
        }
        profile_free(whole);
    }
    assert_true(overflowed > 0);
}

TEST(coarsening_keeps_every_stack_and_total) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct profile *fine = from_seed(seed, NULL);
        struct profile *coarse = from_seed(seed, NULL);
        uint32_t goal = 2 + (uint32_t)seed % 20;
        assert_int_equal(profile_coarsen(coarse, goal, seed % 3 ? COARSEN_BY_AGE : COARSEN_EVENLY), 0);
        uint32_t buckets = profile_sizes(coarse).buckets;
        assert_in_range(buckets - 1, 1, goal);
        for (uint32_t a = 1; a < buckets; a++) {
            for (uint32_t b = 1; b < buckets; b++) {
                int64_t after = profile_bucket(coarse, b)->start_ns - profile_bucket(coarse, a)->start_ns;
                assert_true(a == b || after < 0 || after >= profile_bucket(coarse, a)->width_ns);
            }
        }
        assert_same_totals(coarse, fine);
        char *expected = folded_text(fine, METRIC_GPU_TIME, VIEW_ALL);
        assert_text(folded_text(coarse, METRIC_GPU_TIME, VIEW_ALL), expected);
        free(expected);
        profile_free(fine);
        profile_free(coarse);
    }
}

TEST(json_keeps_everything) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct profile *original = from_seed(seed, NULL);
        assert_int_equal(profile_coarsen(original, 2 + (uint32_t)seed, COARSEN_BY_AGE), 0);
        char *text = json_text(original);
        struct profile *copy = profile_new(NULL);
        struct error error;
        assert_int_equal(profile_json_read(copy, text, strlen(text), &error), 0);
        assert_same_profile(copy, original);
        free(text);
        profile_free(original);
        profile_free(copy);
    }
}

TEST(every_view_adds_up_to_the_total) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct profile *profile = from_seed(seed, NULL);
        enum metric metric = (enum metric)(seed % 3);
        for (enum view_kind frames = 0; frames < VIEW_KINDS; frames++) {
            char *text = folded_text(profile, metric, frames);
            int64_t total = 0;
            for (char *rest = text; *rest;)
                total += strtoll(strrchr(strsep(&rest, "\n"), ' '), NULL, 10);
            assert_int_equal(total, total_of(profile, metric));
            free(text);
        }
        profile_free(profile);
    }
}

TEST(a_week_takes_no_more_room_than_an_hour) {
    struct profile *profile = profile_new(NULL);
    struct sample sample = {.stack = stack_from(profile, "main;kernel"), .values = {[METRIC_COUNT] = 1}};
    int64_t steps = 7L * 24 * 3600 / 30;
    for (int64_t step = 0; step < steps; step++) {
        sample.bucket = profile_bucket_at(profile, SOME_TIME_NS + step * 120 * BUCKET_NS, 0);
        assert_int_equal(profile_add_sample(profile, &sample), 0);
        assert_int_equal(profile_coarsen(profile, 24, COARSEN_BY_AGE), 0);
        assert_true(profile_sizes(profile).samples <= 24);
    }
    assert_int_equal(total_of(profile, METRIC_COUNT), steps);
    profile_free(profile);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merging_in_any_order_equals_recording_together),
        cmocka_unit_test(full_tables_lose_no_time),
        cmocka_unit_test(coarsening_keeps_every_stack_and_total),
        cmocka_unit_test(json_keeps_everything),
        cmocka_unit_test(every_view_adds_up_to_the_total),
        cmocka_unit_test(a_week_takes_no_more_room_than_an_hour),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
