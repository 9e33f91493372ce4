// Whatever lines a diff pairs, each side keeps all that it had.
#include "stackmerge/analysis/diff/diff.h"
#include "support.h"

enum { SEEDS = 200, FUNCTIONS = 3, LINES = 12, KERNELS = 4 };

// Each stack has up to three Python frames, whose lines are moved by `shift`.
static struct profile *python_job(uint64_t seed, uint32_t shift, const char *file) {
    static const char *const names[] = {"a", "b", "c", "d"};
    struct profile *profile = profile_new(NULL);
    random_seed(seed);
    for (uint32_t count = 1 + random_below(40); count > 0; count--) {
        uint32_t stack = ROOT_STACK;
        for (uint32_t depth = random_below(4); depth > 0; depth--) {
            const char *function = names[random_below(FUNCTIONS)];
            stack = profile_push_frame(
                profile, stack,
                (struct frame){function, file, 1 + shift + random_below(LINES), .kind = FRAME_PYTHON});
        }
        stack = profile_push_frame(profile, stack,
                                   (struct frame){names[random_below(KERNELS)], "", .kind = FRAME_KERNEL});
        assert_int_equal(profile_add_sample(
                             profile, &(struct sample){.stack = stack, .values = {1 + random_below(99), 1}}),
                         0);
    }
    return profile;
}

TEST(a_file_that_only_moved_shows_no_change) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct profile *before = python_job(seed, 0, "/one/job.py");
        struct profile *after = python_job(seed, (uint32_t)seed % 20, "/two/job.py");
        struct diff diff;
        assert_int_equal(
            diff_build(&diff, &(struct diff_request){{before, after}, .metric = METRIC_GPU_TIME}), 0);
        assert_int_equal(diff.tables[ROW_LINE].count, 0);
        assert_int_equal(profile_sizes(diff.both).stacks, profile_sizes(after).stacks);
        diff_free(&diff);
        profile_free(before);
        profile_free(after);
    }
}

TEST(unrelated_jobs_keep_their_totals_and_their_stacks_apart) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct profile *sides[] = {python_job(seed, 0, "job.py"), python_job(seed + SEEDS, 3, "job.py")};
        struct diff diff;
        assert_int_equal(
            diff_build(&diff, &(struct diff_request){{sides[0], sides[1]}, .metric = METRIC_GPU_TIME}), 0);
        assert_int_equal(profile_sizes(diff.both).samples,
                         profile_sizes(sides[0]).samples + profile_sizes(sides[1]).samples);
        int64_t change = 0;
        for (const struct diff_row *row = diff.tables[ROW_LINE].rows;
             row < diff.tables[ROW_LINE].rows + diff.tables[ROW_LINE].count; row++)
            change += row->values[DIFF_AFTER] - row->values[DIFF_BEFORE];
        assert_int_equal(change, diff.totals[DIFF_AFTER] - diff.totals[DIFF_BEFORE]);
        for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
            assert_int_equal(diff.totals[side], total_of(sides[side], METRIC_GPU_TIME));
            profile_free(sides[side]);
        }
        diff_free(&diff);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_that_only_moved_shows_no_change),
        cmocka_unit_test(unrelated_jobs_keep_their_totals_and_their_stacks_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
