#include "cli/inputs/filter.h"

#include "base/clock.h"
#include "base/parse.h"
#include "cli/console/options.h"
#include "cli/inputs/inputs.h"
#include "cli/inputs/trace_inputs.h"
#include "stackmerge/model/task_notes.h"
#include "stackmerge/view/selection.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NAMED = 12 };

static struct filter_time read_time(const char *option, const char *text) {
    struct filter_time time = {.text = text};
    time.ns = parse_offset(text, &time.before_end);
    if (time.ns < 0)
        options_fail("%s needs a time such as 2.5s, 500ms, 10m or -30s, not \"%s\"", option, text);
    return time;
}

static struct label read_label(char *text) {
    char *equals = text + options_check_label(text);
    *equals = '\0';
    return (struct label){text, equals + 1};
}

static enum phase_choice read_phase(const char *text) {
    struct error error;
    int choice = phase_choice_read(text, &error);
    if (choice < 0)
        options_fail("%s", error.text);
    return (enum phase_choice)choice;
}

bool filter_take_option(struct filter *filter, int option, char *value) {
    if (filter->label_count == MAX_FILTER_WORDS || filter->pattern_count == MAX_FILTER_WORDS)
        options_fail("there must be fewer than %d labels, and as few patterns", MAX_FILTER_WORDS);
    if (option == OPTION_FROM)
        filter->from = read_time("--from", value);
    else if (option == OPTION_TO)
        filter->to = read_time("--to", value);
    else if (option == OPTION_PHASE)
        filter->phase = read_phase(value);
    else if (option == OPTION_LABEL)
        filter->labels[filter->label_count++] = read_label(value);
    else if (option != OPTION_MATCH && option != OPTION_EXCLUDE && option != OPTION_RANGE)
        return false;
    else if (!*value)
        options_fail(option == OPTION_RANGE ? "the range's name is empty" : "the pattern is empty");
    else
        filter->patterns[filter->pattern_count++] =
            (struct pattern){value, option == OPTION_EXCLUDE, option == OPTION_RANGE};
    return true;
}

bool filter_is_set(const struct filter *filter) {
    return filter->from.text || filter->to.text || filter->label_count || filter->pattern_count;
}

static void append(char *room, const char *option, const char *key, const char *value) {
    size_t used = strlen(room);
    if (value)
        (void)snprintf(room + used, FILTER_DESCRIPTION_SIZE - used, " %s %s%s%s", option, key,
                       *key ? "=" : "", value);
}

const char *filter_describe(const struct filter *filter, char room[FILTER_DESCRIPTION_SIZE]) {
    stpcpy(room, "This is only the part chosen by");
    append(room, "--from", "", filter->from.text);
    append(room, "--to", "", filter->to.text);
    for (size_t i = 0; i < filter->label_count; i++)
        append(room, "--label", filter->labels[i].key, filter->labels[i].value);
    for (const struct pattern *at = filter->patterns; at < filter->patterns + filter->pattern_count; at++)
        append(room, at->is_range ? "--range" : at->excludes ? "--exclude" : "--match", "", at->text);
    return filter_is_set(filter) ? room : NULL;
}

// Whether `wanted` is among the values of `key`, or with a NULL `key` among the keys. If not, `known` lists
// some.
static bool has_label(const struct profile *profile, const char *key, const char *wanted,
                      struct error *known) {
    const char *named[MAX_NAMED];
    size_t count = 0;
    bool more = false;
    for (uint32_t id = 0; id < profile_sizes(profile).label_sets; id++) {
        struct label labels[MAX_LABELS];
        for (size_t i = 0, size = profile_labels(profile, id, labels); i < size; i++) {
            const char *text = key ? labels[i].value : labels[i].key;
            if (key && strcmp(labels[i].key, key) != 0)
                continue;
            if (strcmp(text, wanted) == 0)
                return true;
            size_t at = 0;
            while (at < count && named[at] != text)
                at++;
            more = more || at == MAX_NAMED;
            if (at == count && count < MAX_NAMED)
                named[count++] = text;
        }
    }
    error_set(known, 0, "%s", count ? named[0] : "none");
    for (size_t i = 1; i < count + more; i++)
        error_set(known, 0, "%s, %.60s", known->text, i < count ? named[i] : "and more");
    return false;
}

static int check_key(const struct profile *profile, const char *key, struct error *error) {
    return has_label(profile, NULL, key, error)
               ? 0
               : error_set(error, -EINVAL, "the input has no label \"%s\"; it has %s", key, error->text);
}

static int check_range(const struct profile *profile, const char *name, struct error *error) {
    size_t count = 0;
    error_set(error, 0, "none");
    for (uint32_t id = 0; id < profile_sizes(profile).frames; id++) {
        const struct frame *frame = profile_frame(profile, id);
        if (pattern_names_range(name, frame))
            return 0;
        if (frame->kind == FRAME_RANGE && task_note_of(frame) == TASK_NOTES &&
            strcmp(frame->name, OTHER_RANGES) != 0 && count++ <= MAX_NAMED)
            error_set(error, 0, "%s%s%.60s", count > 1 ? error->text : "", count > 1 ? ", " : "",
                      count > MAX_NAMED ? "and more" : frame->name);
    }
    return error_set(error, -EINVAL, "the input has no NVTX range \"%s\"; it has %s", name, error->text);
}

int filter_check_ranges(const struct filter *filter, const struct profile *profile, struct error *error) {
    int result = 0;
    for (size_t i = 0; i < filter->pattern_count && result == 0; i++)
        result = filter->patterns[i].is_range ? check_range(profile, filter->patterns[i].text, error) : 0;
    return result;
}

static int64_t place_time(struct filter_time time, struct time_span span) {
    return time.before_end ? span.end_ns - time.ns : span.start_ns + time.ns;
}

static double seconds_into(struct time_span span, int64_t time_ns) {
    time_ns = time_ns < span.end_ns ? time_ns : span.end_ns;
    return time_ns > span.start_ns ? (double)(time_ns - span.start_ns) / SECOND : 0;
}

// Checks the labels and the ranges, and sets the selection's times to just those that were asked for.
static int read_selection(struct selection *selection, const struct filter *filter,
                          const struct profile *profile, struct error *error) {
    *selection = (struct selection){0, INT64_MAX, filter->labels, filter->label_count};
    int result = 0;
    for (size_t i = 0; i < filter->label_count && result == 0; i++)
        result = check_key(profile, filter->labels[i].key, error);
    if (result == 0)
        result = filter_check_ranges(filter, profile, error);
    if (result < 0 || (!filter->from.text && !filter->to.text))
        return result;
    struct time_span span = profile_recorded_span(profile);
    if (!span.end_ns)
        return error_set(error, -EINVAL, "the input has no times, so --from and --to cannot apply");
    int64_t from_ns = filter->from.text ? place_time(filter->from, span) : 0;
    int64_t to_ns = filter->to.text ? place_time(filter->to, span) : INT64_MAX;
    if (filter->from.text && filter->to.text && from_ns >= to_ns)
        return error_set(error, -EINVAL, "--from %s is not before --to %s", filter->from.text,
                         filter->to.text);
    selection->from_ns = from_ns;
    selection->to_ns = to_ns - 1;
    return 0;
}

static void widen(struct selection *selection, const struct profile *profile) {
    struct time_span span = profile_recorded_span(profile);
    struct time_span asked = {selection->from_ns, selection->to_ns + 1};
    selection_widen(selection, profile);
    double widened[] = {seconds_into(span, selection->from_ns), seconds_into(span, selection->to_ns + 1)};
    if (widened[0] < seconds_into(span, asked.start_ns) || widened[1] > seconds_into(span, asked.end_ns))
        error_print("showing %.10gs to %.10gs, since the history is no finer", widened[0], widened[1]);
}

static void explain_nothing(const struct filter *filter, const struct profile *whole, enum view_kind frames) {
    struct error known;
    for (const struct label *label = filter->labels; label < filter->labels + filter->label_count; label++) {
        if (!has_label(whole, label->key, label->value, &known)) {
            error_print("nothing is chosen: no %s is \"%s\"; the input has %s", label->key, label->value,
                        known.text);
            return;
        }
    }
    char length[64] = "";
    if (filter->from.text || filter->to.text)
        (void)snprintf(length, sizeof length, "; the input lasts %.10gs",
                       seconds_into(profile_recorded_span(whole), INT64_MAX));
    error_print("nothing is chosen%s%s", length,
                filter->pattern_count && frames != VIEW_ALL ? "; patterns see only the frames that show"
                                                            : "");
}

// `patterns` may be NULL. Replaces `*part`, and frees it unless it is the whole.
static int narrow(struct profile **part, const struct profile *whole, const struct selection *selection,
                  const struct patterns *patterns) {
    struct profile *narrower = profile_new(NULL);
    bool *stacks = NULL;
    int result = !narrower ? -ENOMEM : patterns ? patterns_choose(*part, *patterns, &stacks) : 0;
    if (result == 0)
        result = selection_copy(narrower, *part, selection, stacks);
    free(stacks);
    if (*part != whole)
        profile_free(*part);
    *part = narrower;
    return result;
}

// `*part` is the whole at first. Whatever else it is afterwards, the caller frees.
static int choose(struct profile **part, const struct filter *filter, enum view_kind frames,
                  struct steps *steps, struct error *error) {
    const struct profile *whole = *part;
    struct selection selection;
    int result = read_selection(&selection, filter, whole, error);
    if (result < 0)
        return result;
    bool is_past_the_end = filter->from.text && selection.from_ns > profile_recorded_span(whole).end_ns;
    if (filter->from.text || filter->to.text)
        widen(&selection, whole);
    if (filter->from.text || filter->to.text || filter->label_count)
        result = narrow(part, whole, &selection, NULL);
    if (result == 0 && steps) {
        struct profile *labelled = phases_label(*part, steps);
        if (*part != whole)
            profile_free(*part);
        *part = labelled;
        result = labelled ? 0 : -ENOMEM;
    }
    if (result == 0 && filter->pattern_count)
        result = narrow(part, whole, &(struct selection){.to_ns = INT64_MAX},
                        &(struct patterns){filter->patterns, filter->pattern_count, frames});
    // Memory that is still held lies in any later time too.
    if (result == 0 && filter_is_set(filter) && (!profile_sizes(*part).samples || is_past_the_end))
        explain_nothing(filter, whole, frames);
    return error_from_code(error, result);
}

struct profile *filter_load(const struct filter *filter, char *const *paths, size_t count,
                            enum view_kind frames, const char *group_key, struct steps *steps) {
    struct profile *whole = inputs_load(paths, count);
    struct profile *part = whole;
    struct error error;
    int result = whole && group_key ? check_key(whole, group_key, &error) : 0;
    if (whole && result == 0)
        result = choose(&part, filter, frames, steps, &error);
    if (part != whole)
        profile_free(whole);
    if (result == 0)
        return part;
    error_print("%s", error.text);
    profile_free(part);
    return NULL;
}

static int choose_events(struct trace *trace, const struct filter *filter, enum view_kind frames,
                         struct error *error) {
    struct selection selection;
    int result = read_selection(&selection, filter, trace->profile, error);
    if (result < 0)
        return result;
    struct selector selector;
    result = selector_init(&selector, trace->profile, &selection);
    bool *stacks = NULL;
    if (result == 0)
        result = patterns_choose(trace->profile,
                                 (struct patterns){filter->patterns, filter->pattern_count, frames}, &stacks);
    if (result == 0 && !trace_choose(trace, selection.from_ns, selection.to_ns, selector.label_sets, stacks))
        explain_nothing(filter, trace->profile, frames);
    free(stacks);
    selector_free(&selector);
    return error_from_code(error, result);
}

struct trace *filter_load_trace(const struct filter *filter, char *const *paths, size_t count,
                                enum view_kind frames) {
    struct trace *trace = trace_inputs_load(paths, count);
    struct error error;
    if (!trace || !filter_is_set(filter) || choose_events(trace, filter, frames, &error) == 0)
        return trace;
    error_print("%s", error.text);
    trace_free(trace);
    return NULL;
}
