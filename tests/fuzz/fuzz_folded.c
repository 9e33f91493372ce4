// Folded text, as the commands read it.
#include "base/prefix.h"
#include "exporters/formats/folded.h"
#include "outputs.h"
#include "support.h"

// Writing makes names harmless, and after that nothing changes any more.
static void require_written_as_read(const struct profile *profile) {
    struct reading reading = {METRIC_FOLDED, VIEW_DEFAULT, NULL};
    char *first = export_text(profile, EXPORT_FOLDED, reading);
    char *pieces = strdup(first);
    struct profile *copy = profile_new(NULL);
    REQUIRE(folded_read(copy, pieces, &(struct error){0}) == 0);
    char *second = export_text(copy, EXPORT_FOLDED, reading);
    REQUIRE(strcmp(first, second) == 0);
    free(first);
    free(pieces);
    free(second);
    profile_free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct profile *profile = profile_new(NULL);
    struct error error = {0};
    struct bytes text;
    if (read_input(data, size, &text)) {
        if (is_refusal(folded_read(profile, text.data, &error), &error)) {
            REQUIRE(starts_with(error.text, "line "));
        } else {
            REQUIRE(summary_default_metric(profile) == METRIC_FOLDED);
            require_written_as_read(profile);
            require_outputs(profile, size);
        }
    }
    free(text.data);
    profile_free(profile);
    return 0;
}
