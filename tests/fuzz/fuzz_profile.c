// A JSON profile, as the commands read it.
#include "exporters/profile_json/profile_json.h"
#include "outputs.h"
#include "stackmerge/model/profile.h"
#include "support.h"

// A folder's files are chosen by their heads alone.
static void require_same_sources(const struct profile *whole, struct bytes text) {
    struct profile *head = profile_new(NULL);
    REQUIRE(profile_json_read_sources(head, text.data, text.size, &(struct error){0}) == 0);
    REQUIRE(profile_sizes(head).processes == profile_sizes(whole).processes);
    REQUIRE(profile_sizes(head).gpus == profile_sizes(whole).gpus);
    profile_free(head);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct profile *profile = profile_new(NULL);
    struct error error = {0};
    struct bytes text;
    if (read_input(data, size, &text) &&
        !is_refusal(profile_json_read(profile, text.data, text.size, &error), &error) &&
        !profile_mixes_folded_counts(profile)) {
        require_same_sources(profile, text);
        require_outputs(profile, size);
    }
    free(text.data);
    profile_free(profile);
    return 0;
}
