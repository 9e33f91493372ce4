#include "base/text.h"
#include "exporters/run_folder/run_folder.h"
#include "support.h"

TEST(numbers_have_three_digits_and_a_unit) {
    assert_string_equal(text_of_duration(999).text, "999 ns");
    assert_string_equal(text_of_duration(1234567).text, "1.23 ms");
    assert_string_equal(text_of_duration(999999999).text, "1.00 s");
    assert_string_equal(text_of_bytes(64 << 20).text, "64.0 MiB");
    assert_string_equal(text_of_rate(12300, 1000).text, "12.3 GB/s");
    assert_string_equal(text_of_count(1234567).text, "1,234,567");
    assert_string_equal(text_of_share(1, 1000000).text, "<0.1%");
}

TEST(control_characters_never_reach_a_terminal) {
    char text[] = "a\x1b[2J\n\xc2\x9b\xff é";
    text_make_printable(text);
    assert_string_equal(text, "a?[2J??? é");
}

TEST(fitted_text_never_passes_its_width) {
    const char *name = "模型::forward_パス_with_a_long_name";
    for (size_t width = 1; width < 50; width++) {
        char *printed;
        size_t size;
        FILE *out = open_memstream(&printed, &size);
        size_t used = text_print_fitted(out, name, width);
        (void)fclose(out);
        assert_int_equal(text_width(printed), used);
        assert_true(used <= width);
        assert_int_equal(strcmp(printed, name) == 0, width >= text_width(name));
        free(printed);
    }
}

TEST(labels_may_hold_commas) {
    char text[] = "a=1\\,2,b=x=y,c=";
    struct label labels[MAX_USER_LABELS];
    struct error error;
    assert_int_equal(run_labels_parse(text, labels, &error), 3);
    assert_string_equal(labels[0].value, "1,2");
    assert_string_equal(labels[1].value, "x=y");
    assert_string_equal(labels[2].value, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_have_three_digits_and_a_unit),
        cmocka_unit_test(control_characters_never_reach_a_terminal),
        cmocka_unit_test(fitted_text_never_passes_its_width),
        cmocka_unit_test(labels_may_hold_commas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
