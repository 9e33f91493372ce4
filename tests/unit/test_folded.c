#include "exporters/formats/folded.h"
#include "support.h"

static int read_into(struct profile *profile, const char *text, struct error *error) {
    char *copy = strdup(text);
    int result = folded_read(profile, copy, error);
    free(copy);
    return result;
}

static void assert_reads_as(const char *text, const char *expected) {
    struct profile *profile = profile_new(NULL);
    struct error error;
    assert_int_equal(read_into(profile, text, &error), 0);
    assert_text(folded_text(profile, METRIC_FOLDED, VIEW_DEFAULT), expected);
    profile_free(profile);
}

static void assert_refused(const char *text, const char *cause) {
    struct profile *profile = profile_new(NULL);
    struct error error;
    assert_true(read_into(profile, text, &error) < 0);
    assert_non_null(strstr(error.text, cause));
    profile_free(profile);
}

TEST(lines_are_merged_and_sorted) {
    assert_reads_as("b;c d 2\na 1\nb;c d 3\n", "a 1\nb;c d 5\n");
    assert_reads_as("# note\r\n\r\na;b\t4\r\na;b   1.0", "a;b 5\n");
}

TEST(fractions_add_up_exactly) {
    assert_reads_as("a 3\nb 0.1\nb .2\nc 1e-3\nd 2.50E+1\ne 7.", "a 3\nb 0.3\nc 0.001\nd 25\ne 7\n");
    assert_reads_as("a 0.30000000000000004\nb 2.7e-17\nc 0.0000000015", "a 0.3\nc 0.000000002\n");
    assert_reads_as("a 9223372036854775807", "a 9223372036854775807\n");
}

TEST(places_give_way_to_a_large_sum) {
    assert_reads_as("a 0.123456789\nb 1e15\n", "a 0.123\nb 1000000000000000\n");
    assert_reads_as("b 1e15\na 0.123456789\n", "a 0.123\nb 1000000000000000\n");
}

TEST(profiles_with_different_places_merge) {
    const char *texts[] = {"a 2\n", "a 0.125\n", "a 0.5\nb 4\n"};
    struct profile *sum = profile_new(NULL);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct profile *part = profile_new(NULL);
        assert_int_equal(read_into(part, texts[i], &(struct error){0}), 0);
        assert_int_equal(profile_merge(sum, part), 0);
        profile_free(part);
    }
    assert_text(folded_text(sum, METRIC_FOLDED, VIEW_DEFAULT), "a 2.625\nb 4\n");
    profile_free(sum);
}

TEST(a_bad_line_is_named) {
    assert_refused("a 1\nb\n", "line 2");
    assert_refused("a -1\n", "line 1");
    assert_refused("a 1\r\n\r\nb 1,234\n", "line 3 is not folded text: the comma in 1,234");
    assert_refused("a 1\r12\r", "line 2");
    assert_refused("a 5ms\n", "\"5ms\"");
    assert_refused("a 9223372036854775807\nb 1\n", "line 2: the values add up");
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
        cmocka_unit_test(fractions_add_up_exactly),
        cmocka_unit_test(places_give_way_to_a_large_sum),
        cmocka_unit_test(profiles_with_different_places_merge),
        cmocka_unit_test(a_bad_line_is_named),
        cmocka_unit_test(no_name_can_break_a_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
