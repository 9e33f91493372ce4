#include "folded.h"
#include "support.h"

static void assert_reads_as(const char *text, const char *expected) {
    struct profile *profile = profile_new(NULL);
    struct error error;
    assert_int_equal(folded_read(profile, text, strlen(text), &error), 0);
    assert_text(folded_text(profile, METRIC_FOLDED, VIEW_DEFAULT), expected);
    profile_free(profile);
}

static void assert_refused(const char *text, const char *cause) {
    struct profile *profile = profile_new(NULL);
    struct error error;
    assert_true(folded_read(profile, text, strlen(text), &error) < 0);
    assert_non_null(strstr(error.text, cause));
    profile_free(profile);
}

TEST(lines_are_merged_and_sorted) {
    assert_reads_as("b;c d 2\na 1\nb;c d 3\n", "a 1\nb;c d 5\n");
    assert_reads_as("# note\r\n\r\na;b\t4\r\na;b   1.0", "a;b 5\n");
}

TEST(a_bad_line_is_named) {
    assert_refused("a 1\nb\n", "line 2");
    assert_refused("a -1\n", "line 1");
    assert_refused("a 1.5\n", "not a whole number");
    assert_refused("a 99999999999999999999\n", "above 2^63");
    assert_refused("a 1\n;; 1\n", "no frames");
}

TEST(no_name_can_break_a_line) {
    const char *cases[][2] = {{"a;b", "a:b 1\n"},
                              {"a\nb\x1b[0m", "a?b?[0m 1\n"},
                              {"step 12", "step_12 1\n"},
                              {"#a", "_a 1\n"},
                              {" ", "? 1\n"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct profile *profile = profile_new(NULL);
        struct sample sample = {.stack = profile_push_marker(profile, ROOT_STACK, cases[i][0]),
                                .values = {1}};
        assert_int_equal(profile_add_sample(profile, &sample), 0);
        assert_text(folded_text(profile, METRIC_GPU_TIME, VIEW_ALL), cases[i][1]);
        assert_reads_as(cases[i][1], cases[i][1]);
        profile_free(profile);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_are_merged_and_sorted),
        cmocka_unit_test(a_bad_line_is_named),
        cmocka_unit_test(no_name_can_break_a_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
