// Reading, asking and writing profiles, for the Python package. None of this needs CUDA.
#include "base/memory_stream.h"
#include "exporters/profile_json/profile_json.h"
#include "exporters/receive/delta.h"
#include "exporters/report/report.h"
#include "python-shim/native/binding.h"

#include <errno.h>
#include <stdlib.h>

void cuflame_py_free_text(char *text) {
    free(text);
}

void cuflame_py_free_profile(struct profile *profile) {
    profile_free(profile);
}

// Hands `made` over if `result` is 0, and otherwise frees it.
static int hand_over(struct profile *made, int result, struct profile **profile) {
    if (result < 0)
        profile_free(made);
    else
        *profile = made;
    return result;
}

int cuflame_py_read(const char *json, size_t size, struct profile **profile, struct error *error) {
    struct profile *made = profile_new(NULL);
    if (!made)
        return error_from_code(error, -ENOMEM);
    return hand_over(made, json ? profile_json_read(made, json, size, error) : 0, profile);
}

int cuflame_py_select(const struct profile *profile, const struct selection *selection, const char *range,
                      struct profile **part, struct error *error) {
    struct pattern pattern = {range, .is_range = true};
    bool *stacks = NULL;
    struct profile *made = profile_new(NULL);
    int result = made ? 0 : -ENOMEM;
    if (result == 0 && range)
        result = patterns_choose(profile, (struct patterns){&pattern, 1, VIEW_DEFAULT}, &stacks);
    if (result == 0)
        result = selection_copy(made, profile, selection, stacks);
    free(stacks);
    return hand_over(made, error_from_code(error, result), part);
}

void cuflame_py_mark_complete(struct profile *profile, const char *const *process_ids, size_t count) {
    for (size_t i = 0; i < count; i++)
        profile_mark_complete(profile, process_ids[i]);
}

int cuflame_py_summary(const struct profile *profile, size_t top, size_t width, const char *phase,
                       bool reads_source, struct bytes *bytes, struct error *error) {
    int choice = phase_choice_read(phase, error);
    if (choice < 0)
        return choice;
    struct report_request request = {!width ? REPORT_JSON
                                     : top  ? REPORT_TABLES
                                            : REPORT_BRIEF,
                                     (enum phase_choice)choice, top ? top : BRIEF_LINES,
                                     .reads_source = reads_source,
                                     .more = "summary(top=10) prints every table."};
    struct memory_stream text;
    int result = memory_stream_begin(&text);
    if (result == 0)
        result = report_write(&(struct terminal){text.out, width, false}, profile, &request);
    result = memory_stream_finish(&text, result);
    *bytes = (struct bytes){text.data, text.size};
    return error_from_code(error, result);
}

int cuflame_py_export(const struct profile *profile, const struct export_words *words, struct bytes *bytes,
                      struct error *error) {
    struct export_request request;
    int result = export_request_read(&request, words, error);
    if (result == 0)
        result = export_request_find_metric(&request, profile, error);
    if (result == 0 && request.format == EXPORT_PERFETTO)
        return error_set(error, -EINVAL,
                         "a profile has no single events for Perfetto; record with `cuflame run --trace` or "
                         "CUFLAME_TRACE=1, and give the folder to `cuflame export --format perfetto`");
    if (result < 0 || words->path)
        return result < 0 ? result : export_to_path(words->path, profile, &request, error);
    struct memory_stream rendering;
    result = export_render(&rendering, profile, &request, error);
    *bytes = (struct bytes){rendering.data, rendering.size};
    return result;
}

char *cuflame_py_flame(const struct profile *profile, const struct selection *selection,
                       const struct flame_shape *shape) {
    struct memory_stream text;
    int result = memory_stream_begin(&text);
    memory_stream_finish(&text,
                         result < 0 ? result : query_json_write_flame(text.out, profile, selection, shape));
    return text.data;
}

char *cuflame_py_groups(const struct profile *profile, const struct selection *selection,
                        const struct grouping *grouping) {
    struct memory_stream text;
    int result = memory_stream_begin(&text);
    memory_stream_finish(&text, result < 0 ? result
                                           : query_json_write_groups(text.out, profile, selection, grouping));
    return text.data;
}

struct store *cuflame_py_new_store(uint32_t size) {
    struct store *store = malloc(sizeof *store);
    if (!store || store_init(store, size) == 0)
        return store;
    cuflame_py_free_store(store);
    return NULL;
}

void cuflame_py_free_store(struct store *store) {
    store_free(store);
    free(store);
}

int cuflame_py_store_add(struct store *store, const char *body, size_t size, int64_t shift_ns,
                         struct profile **added, struct error *error) {
    return store_add(store, body, size, shift_ns, added, error);
}

int cuflame_py_store_note(struct store *store, enum task_note note, const struct selection *about,
                          const struct frame *caller, struct error *error) {
    struct profile *made = profile_new(NULL);
    if (!made)
        return error_from_code(error, -ENOMEM);
    uint32_t above = caller ? profile_push_frame(made, ROOT_STACK,
                                                 (struct frame){caller->name, caller->file, caller->line,
                                                                .kind = FRAME_PYTHON})
                            : ROOT_STACK;
    struct timing timing = {
        profile_bucket_at(made, about->from_ns, 0),
        profile_push_frame(made, above, (struct frame){task_note_names[note], "", .kind = FRAME_RANGE}),
        profile_intern_labels(made, about->labels, about->label_count),
        SUBJECT_RANGE,
        about->to_ns - about->from_ns,
        .weight = 1};
    int result = timing.stack == NO_ID ? -ENOMEM : profile_add_timing(made, &timing);
    if (result == 0)
        result = history_add(&store->history, made, 0);
    profile_free(made);
    return error_from_code(error, result);
}

const struct profile *cuflame_py_stored(const struct store *store) {
    return store->history.profile;
}

size_t cuflame_py_max_delta_bytes(void) {
    return MAX_DELTA_BYTES;
}
