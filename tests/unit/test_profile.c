#include "stackmerge/analysis/summary.h"
#include "support.h"

#include <errno.h>

static struct profile_limits roomy(void) {
    return (struct profile_limits){1 << 20, 1000, 1000, 1000, 1000, 1000};
}

TEST(a_full_stack_table_keeps_known_stacks_and_folds_new_ones) {
    struct profile_limits limits = roomy();
    limits.stacks = 2;
    struct profile *profile = profile_new(&limits);
    add_kernel(profile, "main;first", 10);
    add_kernel(profile, "main;second", 5);
    add_kernel(profile, "main;first", 1);
    assert_text(folded_text(profile, METRIC_GPU_TIME, VIEW_ALL),
                "[other];[GPU] other kernels 5\nmain;[GPU] first 11\n");
    profile_free(profile);
}

TEST(too_many_labels_cost_the_labels_and_not_the_stack) {
    struct profile_limits limits = roomy();
    limits.label_sets = 1;
    struct profile *profile = profile_new(&limits);
    const char *values[] = {"a", "b", "c"};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        struct sample sample = {.stack = stack_from(profile, "main;kernel"),
                                .labels =
                                    profile_intern_labels(profile, &(struct label){"task", values[i]}, 1),
                                .values = {[METRIC_COUNT] = 1}};
        assert_int_equal(profile_add_sample(profile, &sample), 0);
    }
    assert_text(folded_text(profile, METRIC_COUNT, VIEW_ALL), "main;[GPU] kernel 3\n");
    assert_int_equal(profile_loss(profile, LOSS_UNLABELLED), 2);
    profile_free(profile);
}

TEST(a_label_set_has_no_order_and_the_later_value_holds) {
    struct profile *profile = profile_new(NULL);
    uint32_t one = profile_intern_labels(profile, (struct label[]){{"a", "1"}, {"b", "2"}}, 2);
    assert_int_equal(profile_intern_labels(profile, (struct label[]){{"b", "0"}, {"a", "1"}, {"b", "2"}}, 3),
                     one);
    assert_string_equal(profile_label_value(profile, one, "b"), "2");
    assert_null(profile_label_value(profile, one, "c"));
    profile_free(profile);
}

TEST(names_become_valid_utf8) {
    struct profile *profile = profile_new(NULL);
    assert_string_equal(profile_leaf(profile, stack_from(profile, "é\xff"))->name, "é\xef\xbf\xbd");
    profile_free(profile);
}

TEST(an_overflow_adds_nothing) {
    struct profile *profile = profile_new(NULL);
    add_kernel(profile, "a", INT64_MAX);
    struct sample more = {.stack = stack_from(profile, "b"),
                          .values = {[METRIC_GPU_TIME] = 1, [METRIC_COUNT] = 1}};
    assert_int_equal(profile_add_sample(profile, &more), -EOVERFLOW);
    assert_int_equal(total_of(profile, METRIC_COUNT), 1);
    profile_free(profile);
}

TEST(allocated_bytes_that_overflow_are_counted_and_cost_no_other_value) {
    struct profile *profile = profile_new(NULL);
    uint32_t stack =
        profile_push_frame(profile, ROOT_STACK, (struct frame){"cudaMalloc", "", .kind = FRAME_CALL});
    struct sample sample = {.stack = stack, .values = {[METRIC_ALLOC] = INT64_MAX - 1, [METRIC_LIVE] = 8}};
    for (int i = 0; i < 2; i++)
        assert_int_equal(profile_add_sample(profile, &sample), 0);
    assert_int_equal(total_of(profile, METRIC_ALLOC), INT64_MAX - 1);
    assert_int_equal(total_of(profile, METRIC_LIVE), 16);
    assert_int_equal(profile_loss(profile, LOSS_UNMERGED), 1);
    profile_free(profile);
}

TEST(durations_keep_their_statistics) {
    struct profile *profile = profile_new(NULL);
    const int64_t times[] = {4, 0, 7, 8};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        add_kernel(profile, "kernel", times[i]);
    const struct durations *durations = &profile_sample(profile, 0)->durations;
    assert_int_equal(durations->count, 4);
    assert_int_equal(durations->min, 0);
    assert_int_equal(durations->max, 8);
    assert_int_equal((int64_t)durations->sum_of_squares, 16 + 49 + 64);
    const int64_t bins[] = {1, 0, 0, 2, 1, 0};
    for (int bin = 0; bin < (int)COUNT_OF(bins); bin++)
        assert_int_equal(durations_in_bin(durations, bin), bins[bin]);
    profile_free(profile);
}

TEST(a_summary_ranks_kernels_and_innermost_user_frames) {
    struct profile *profile = profile_new(NULL);
    add_kernel(profile, "main;solve;void relax<1>(int)", 10);
    add_kernel(profile, "main;solve;std::invoke;void relax<2>(int)", 30);
    add_kernel(profile, "main;fill", 25);
    struct summary summary;
    assert_int_equal(summary_build(&summary, profile, DEFAULT_METRIC, NULL), 0);
    assert_int_equal(summary.whole.tables[ROW_KERNEL].count, 2);
    const struct summary_row *top = summary.whole.tables[ROW_KERNEL].rows;
    assert_string_equal(top->name, "relax");
    assert_true(top->value == 40 && top->calls == 2 && top->durations.min == 10 && top->durations.max == 30);
    assert_int_equal(summary.whole.tables[ROW_LINE].count, 2);
    assert_string_equal(summary.whole.tables[ROW_LINE].rows[0].name, "solve");
    assert_string_equal(summary.whole.tables[ROW_LINE].rows[1].name, "main");
    summary_free(&summary);
    profile_free(profile);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_stack_table_keeps_known_stacks_and_folds_new_ones),
        cmocka_unit_test(too_many_labels_cost_the_labels_and_not_the_stack),
        cmocka_unit_test(a_label_set_has_no_order_and_the_later_value_holds),
        cmocka_unit_test(names_become_valid_utf8),
        cmocka_unit_test(an_overflow_adds_nothing),
        cmocka_unit_test(allocated_bytes_that_overflow_are_counted_and_cost_no_other_value),
        cmocka_unit_test(durations_keep_their_statistics),
        cmocka_unit_test(a_summary_ranks_kernels_and_innermost_user_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
