#include "exporters/formats/export.h"
#include "exporters/profile_json/profile_json.h"
#include "stackmerge/analysis/summary.h"
#include "support.h"

static char *sample_text(void) {
    struct profile *profile = profile_new(NULL);
    fill_randomly(profile, 1, 8);
    assert_int_equal(
        profile_add_process(profile, (struct process){"id", "run", "host", "job", 7, SOME_TIME_NS,
                                                      SOME_TIME_NS + 5, 5, true, "python", .sources = ""}),
        0);
    assert_int_equal(
        profile_add_gpu(profile,
                        (struct gpu){"one", "A GPU", {90, 132, 1980000, 3352320000000, 80000000000}}),
        0);
    char *text = json_text(profile);
    profile_free(profile);
    return text;
}

// What is read must be fit to use, and what is refused must say why.
static bool accepts(const char *text, size_t size) {
    struct profile *profile = profile_new(NULL);
    struct error error = {""};
    bool accepted = profile_json_read(profile, text, size, &error) == 0;
    if (accepted) {
        struct summary summary;
        assert_int_equal(summary_build(&summary, profile, DEFAULT_METRIC, NULL), 0);
        summary_free(&summary);
        for (enum export_format format = 0; format < EXPORT_PERFETTO; format++) {
            struct memory_stream rendering;
            struct export_request request = {format,
                                             .page = {.reading = {DEFAULT_METRIC, VIEW_DEFAULT, "gpu"}}};
            assert_int_equal(export_render(&rendering, profile, &request, &error), 0);
            free(rendering.data);
        }
    } else {
        assert_true(*error.text);
    }
    profile_free(profile);
    return accepted;
}

TEST(processes_and_gpus_come_back) {
    char *text = sample_text();
    struct profile *profile = profile_new(NULL);
    struct error error;
    assert_int_equal(profile_json_read(profile, text, strlen(text), &error), 0);
    const struct process *process = profile_process(profile, 0);
    assert_string_equal(process->command, "job");
    assert_true(process->pid == 7 && process->start_ns == SOME_TIME_NS &&
                process->end_ns == SOME_TIME_NS + 5 && process->complete);
    assert_string_equal(profile_gpu(profile, 0)->name, "A GPU");
    profile_free(profile);
    free(text);
}

TEST(a_file_cut_anywhere_is_refused) {
    char *text = sample_text();
    for (size_t size = 0; text[size] != '}' || strchr(text + size + 1, '}'); size++)
        assert_false(accepts(text, size));
    free(text);
}

TEST(any_number_may_be_replaced_by_anything) {
    const char *others[] = {
        "-1",    "0",    "1",    "63", "4294967295", "9223372036854775807", "-9223372036854775808",
        "1e300", "null", "\"\"", "[]"};
    char *text = sample_text();
    size_t verdicts[2] = {0};
    for (const char *at = text; (at = strpbrk(at, "0123456789"));) {
        const char *end = at + strspn(at, "0123456789.");
        for (size_t i = 0; i < COUNT_OF(others); i++) {
            char *changed;
            int size = asprintf(&changed, "%.*s%s%s", (int)(at - text), text, others[i], end);
            verdicts[accepts(changed, (size_t)size)]++;
            free(changed);
        }
        at = end;
    }
    assert_true(verdicts[false] > verdicts[true] && verdicts[true] > 0);
    free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(processes_and_gpus_come_back),
        cmocka_unit_test(a_file_cut_anywhere_is_refused),
        cmocka_unit_test(any_number_may_be_replaced_by_anything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
