#include "base/clock.h"
#include "base/parse.h"
#include "support.h"

struct amount {
    const char *text;
    int64_t value;
};

TEST(durations) {
    const struct amount good[] = {
        {"500MS", 500 * MILLISECOND},     {"1.5", 1500 * MILLISECOND},  {".25 min", 15 * SECOND},
        {" 2 Days\r\n", 172800 * SECOND}, {"1h 30M15s", 5415 * SECOND}, {"3600000ms", 3600 * SECOND},
        {"1e3us", MILLISECOND},           {"250\u00b5s", 250000},       {"0", 0}};
    for (size_t i = 0; i < COUNT_OF(good); i++)
        assert_int_equal(parse_duration(good[i].text), good[i].value);
    const char *const bad[] = {"",    ".",     "s",  "-1",       "1,5",          "1m30",
                               "1 2", "1.2.3", "1e", "9999999h", "1e99999999999"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(parse_duration(bad[i]), -1);
}

TEST(sizes) {
    const struct amount good[] = {{"4096", 4096},
                                  {"64 mib", 64 << 20},
                                  {"500MB", 500000000},
                                  {"1.5G", 3 << 29},
                                  {"2Ti ", INT64_C(2) << 40}};
    for (size_t i = 0; i < COUNT_OF(good); i++)
        assert_int_equal(parse_size(good[i].text), good[i].value);
    const char *const bad[] = {"", "M", "-1M", "1,5G", "1G1M", "9999999999G", "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(parse_size(bad[i]), -1);
}

TEST(percentages_and_counts) {
    assert_true(parse_percent(" 0.1 % ") == 0.1 && parse_percent("+2e1") == 20);
    const char *const bad[] = {"", "%", "-1", "1,5", "nan", "inf", "1e999", "5%%", "5s"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_true(parse_percent(bad[i]) == -1);
    assert_int_equal(parse_count(" 10.0 "), 10);
    assert_int_equal(parse_count("99999999999999999999"), INT64_MAX);
    assert_int_equal(parse_count("1.5"), -1);
}

TEST(words) {
    const char *const choices[] = {"count", "gpu-time"};
    struct error error;
    assert_int_equal(parse_choice("metric", " GPU_Time\n", choices, 2, &error), 1);
    assert_true(parse_choice("metric", "count up", choices, 2, &error) < 0);
    assert_true(parse_choice("metric", "gpu", choices, 2, &error) < 0);
    assert_string_equal(error.text, "unknown metric \"gpu\"; choose from count, gpu-time");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations),
        cmocka_unit_test(sizes),
        cmocka_unit_test(percentages_and_counts),
        cmocka_unit_test(words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
