#include "stackmerge/view/groups.h"

#include <errno.h>

static int add_sample(struct table *groups, const struct profile *profile, const struct sample *sample,
                      const struct grouping *grouping) {
    struct group key = {.bucket = grouping->by_time ? sample->bucket : TIMELESS,
                        .kind = profile_leaf(profile, sample->subject)->kind};
    if (key.kind == FRAME_RANGE)
        return 0;
    key.kind = frame_kind_subject(key.kind) == SUBJECT_GAP ? FRAME_IDLE : key.kind;
    if (profile_stack_is_under(profile, sample->subject, MARKER_SPILL))
        key.moved_by = "spill";
    else if (profile_stack_is_under(profile, sample->subject, MARKER_TRANSFER))
        key.moved_by = "transfer";
    else if (profile_stack_is_under(profile, sample->subject, MARKER_MIGRATION))
        key.moved_by = "migration";
    for (size_t i = 0; i < MAX_GROUP_KEYS && grouping->keys[i]; i++)
        key.label_values[i] = profile_label_value(profile, sample->labels, grouping->keys[i]);
    uint32_t id = table_intern(groups, &key);
    if (id == NO_ID)
        return -ENOMEM;
    struct group *group = table_row(groups, id);
    sample_add_values(sample, group->values, METRICS);
    coverage_add(&group->coverage, profile_bucket(profile, sample->bucket), sample->values[METRIC_COUNT]);
    return 0;
}

int groups_build(struct table *groups, const struct profile *profile, const struct selection *selection,
                 const struct grouping *grouping) {
    table_init(groups, offsetof(struct group, values), sizeof(struct group), NO_ID);
    struct selector selector;
    int result = selector_init(&selector, profile, selection);
    for (uint32_t id = 0; id < profile_sizes(profile).samples && result == 0; id++) {
        const struct sample *sample = profile_sample(profile, id);
        if (selector_takes(&selector, sample->bucket, sample->labels))
            result = add_sample(groups, profile, sample, grouping);
    }
    selector_free(&selector);
    return result;
}
