#include "exporters/profile_json/measure_heads.h"

#include <fnmatch.h>
#include <string.h>

// MERGE_RULES for one that is not known.
static enum merge_rule rule_of(const struct json_value *object, enum merge_rule usual) {
    const char *name = json_tree_string(json_tree_member(object, "merge"));
    enum merge_rule rule = name ? 0 : usual;
    while (name && rule < MERGE_RULES && strcmp(name, merge_rule_names[rule]) != 0)
        rule++;
    return rule;
}

const struct json_value *measure_heads_find(struct json_fields *fields, const struct json_value *root,
                                            const char *table) {
    const struct json_value *all = json_tree_member(root, table);
    if (!json_tree_is(all, IS_OBJECT))
        json_fields_fail(fields, "\"%s\" is missing or no object", table);
    else if (json_tree_key(all, MAX_MEASURES))
        json_fields_fail(fields, "\"%s\" has more than %d members", table, MAX_MEASURES);
    return all;
}

bool measure_heads_skip(struct profile *profile, enum measure_kind kind, const char *name,
                        const struct json_value *object) {
    const struct json_value *values = json_tree_member(object, "value");
    bool is_plain = kind == MEASURE_LOSS
                        ? json_tree_is(object, IS_INTEGER)
                        : json_tree_string(json_tree_member(object, "unit")) &&
                              json_tree_is(values, IS_ARRAY) && rule_of(object, MERGE_SUM) < MERGE_RULES;
    bool is_known = profile_find_measure(profile, kind, name) != NO_ID;
    for (size_t i = 0; i < json_tree_length(values) && is_plain && !is_known; i++)
        is_plain = json_tree_is(json_tree_item(values, i), IS_INTEGER);
    if (is_plain || is_known)
        return false;
    (void)profile_add_loss(profile, LOSS_UNMERGED, 1);
    return true;
}

uint32_t measure_heads_read(struct json_fields *fields, struct profile *profile, enum measure_kind kind,
                            const char *name, const struct json_value *object, int *places) {
    const char *stated = object ? json_fields_string(fields, object, "unit") : "1";
    uint32_t id = profile_find_measure(profile, kind, name);
    struct measure measure = {
        name, .rule = rule_of(object, id == NO_ID ? MERGE_SUM : profile_measure(profile, kind, id)->rule)};
    if (strlen(name) >= MAX_MEASURE_NAME || strlen(stated) >= MAX_MEASURE_NAME ||
        measure.rule == MERGE_RULES) {
        json_fields_fail(fields, "%.60s has too long a name or unit, or an unknown merge rule", name);
        return NO_ID;
    }
    char unit[MAX_MEASURE_NAME];
    char *fraction = strrchr(memcpy(unit, stated, strlen(stated) + 1), '/');
    if (places && id >= DENSE_METRICS && measure.rule == MERGE_SUM && fraction &&
        fnmatch("/1+(0)", fraction, FNM_EXTMATCH) == 0 && strlen(fraction + 2) <= MAX_DECIMAL_PLACES) {
        *places = (int)strlen(fraction + 2);
        *fraction = '\0';
    }
    measure.unit = unit;
    uint32_t interned = profile_intern_measure(profile, kind, measure);
    if (object && id < (kind == MEASURE_METRIC ? (uint32_t)METRICS : SERIES_KINDS) && interned != id)
        json_fields_fail(fields, "the unit of %s is not \"%s\", or its merge rule is wrong", name,
                         profile_measure(profile, kind, id)->unit);
    return interned;
}
