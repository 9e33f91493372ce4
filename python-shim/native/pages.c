// The viewer as a live page, for the Dask plugin.
#include "exporters/page/html.h"
#include "python-shim/native/binding.h"

#include <errno.h>

char *cuflame_py_live_page(void) {
    struct memory_stream text;
    int result = memory_stream_begin(&text);
    if (result == 0)
        html_write_live(text.out, false);
    memory_stream_finish(&text, result);
    return text.data;
}

static int mark_running(struct profile *outline, const struct profile *profile,
                        const struct selection *running) {
    struct selector selector;
    int result = selector_init(&selector, profile, running);
    for (uint32_t id = 0; id < profile_sizes(profile).label_sets && result == 0; id++)
        if (selector.label_sets[id])
            profile_mark_complete(outline, profile_label_value(profile, id, "process"));
    selector_free(&selector);
    return result;
}

int cuflame_py_outline(const struct profile *profile, const struct downsample_shape *shape,
                       const struct selection *running, struct profile **outline, struct error *error) {
    *outline = downsample_new(profile, shape);
    int result = *outline ? mark_running(*outline, profile, running) : -ENOMEM;
    if (result < 0)
        profile_free(*outline);
    return error_from_code(error, result);
}

int cuflame_py_page_data(const struct profile *profile, const struct export_words *words, struct bytes *bytes,
                         struct error *error) {
    struct export_request request;
    int result = export_request_read(&request, words, error);
    if (result == 0)
        result = export_request_find_metric(&request, profile, error);
    request.page.reading.metric = METRIC_GPU_TIME;
    request.page.is_live = true;
    return result < 0 ? result : error_from_code(error, page_data_pack(bytes, profile, &request.page));
}
