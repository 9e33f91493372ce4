#include "exporters/push/pyroscope.h"

#include "base/clock.h"
#include "base/memory_stream.h"
#include "exporters/formats/folded.h"
#include "exporters/push/pyroscope_tags.h"
#include "stackmerge/model/copier.h"
#include "stackmerge/model/coverage.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    // Pyroscope refuses a profile that began over an hour ago, or has over 2 MB or 16,000 stacks.
    MAX_AGE_S = 1800,
    MAX_BODY_BYTES = 1 << 20,
    MAX_LINES = 10000,
    LINE_END_BYTES = 30000 // of a long line, each end is kept. Pyroscope stops reading at one of 64 KB
};

// It knows no type for a GPU, and adds up all of one name and type.
static const struct {
    enum metric metric;
    const char *suffix;
} kinds[] = {{METRIC_GPU_TIME, ".wall"}, {METRIC_HOST_TIME, "-host.wall"}, {METRIC_IDLE, "-idle.wall"}};

enum { KINDS = sizeof kinds / sizeof *kinds };

// Cuts the middle out of long lines, and leaves out the notice of estimates, which has the count 0.
static size_t fit_lines(char *text, size_t size) {
    char *kept = text;
    for (char *line = text, *end; (end = memchr(line, '\n', size - (size_t)(line - text))); line = end + 1) {
        if (memcmp(end - 2, " 0", 2) == 0)
            continue;
        if (end - line > 2 * LINE_END_BYTES + LINE_END_BYTES / 10) {
            char *cut = line + LINE_END_BYTES;
            char *rest = end - LINE_END_BYTES;
            while (*cut != ';' && (cut > line + LINE_END_BYTES / 2 || (*cut & 0xc0) == 0x80))
                cut--;
            while (*rest != ';' && (rest < end - LINE_END_BYTES / 2 || (*rest & 0xc0) == 0x80))
                rest++;
            memmove(kept, line, (size_t)(cut - line));
            kept = stpcpy(kept + (cut - line), ";" MARKER_TRUNCATED ";");
            line = rest + (*rest == ';');
        }
        memmove(kept, line, (size_t)(end + 1 - line));
        kept += end + 1 - line;
    }
    return (size_t)(kept - text);
}

static size_t size_of_part(const char *text, size_t size) {
    size_t taken = 0;
    for (size_t lines = 0; taken < size && taken < MAX_BODY_BYTES && lines < MAX_LINES; lines++)
        taken = (size_t)((const char *)memchr(text + taken, '\n', size - taken) + 1 - text);
    return taken;
}

// A later part has a tag of its own, or it could be taken for a replica of the first.
static int add_parts(struct pyroscope_requests *requests, struct pyroscope_request heading, const char *text,
                     size_t size) {
    for (size_t part = 1, taken; size; part++, text += taken, size -= taken) {
        struct pyroscope_request *all = reallocarray(requests->all, requests->count + 1, sizeof *all);
        if (!all)
            return -ENOMEM;
        requests->all = all;
        struct pyroscope_request request = heading;
        taken = size_of_part(text, size);
        request.message = (struct http_request){.type = "text/plain", .body = {strndup(text, taken), taken}};
        if (!request.message.body.data ||
            asprintf(&request.tags, part > 1 ? "%s,part%%3D%zu" : "%s", heading.tags, part) < 0) {
            free(request.message.body.data);
            return -ENOMEM;
        }
        all[requests->count++] = request;
    }
    return 0;
}

static int add_metrics(struct pyroscope_requests *requests, const struct profile *series,
                       struct pyroscope_request heading) {
    int result = 0;
    heading.is_estimated = profile_coverage(series) < 1;
    for (size_t i = 0; i < KINDS && result == 0; i++) {
        if (!profile_has_metric(series, kinds[i].metric))
            continue;
        struct memory_stream text;
        result = memory_stream_begin(&text);
        if (result == 0)
            result = folded_write(text.out, series, &(struct reading){kinds[i].metric, VIEW_DEFAULT, NULL});
        if (memory_stream_finish(&text, result) < 0)
            return -ENOMEM;
        heading.suffix = kinds[i].suffix;
        result = add_parts(requests, heading, text.data, fit_lines(text.data, text.size));
        free(text.data);
    }
    return result;
}

static int add_series(struct pyroscope_requests *requests, const struct profile *delta,
                      const uint32_t *by_set, uint32_t series, struct pyroscope_request heading) {
    struct profile *part = profile_new(NULL);
    struct copier copier = {0};
    int result = part ? copier_init(&copier, part, delta, 0) : -ENOMEM;
    for (uint32_t id = 0; id < profile_sizes(delta).samples && result == 0; id++)
        if (by_set[profile_sample(delta, id)->labels] == series + 1)
            result = copier_add_sample(&copier, id, COPY_ALL);
    if (result == 0)
        result = add_metrics(requests, part, heading);
    copier_free(&copier);
    profile_free(part);
    return result;
}

// No two deltas get the same second, so that none can be taken for another's replica.
static void take_seconds(struct pyroscope *pyroscope, struct pyroscope_request *request) {
    request->from_s = MAX(request->from_s, pyroscope->until_s);
    pyroscope->until_s = request->until_s = MAX(request->until_s, request->from_s + 1);
}

int pyroscope_write(struct pyroscope *pyroscope, const struct profile *delta,
                    struct pyroscope_requests *requests) {
    int64_t end_ns = profile_recorded_span(delta).end_ns;
    int64_t recorded_ns = profile_sizes(delta).processes ? profile_process(delta, 0)->recorded_ns : 0;
    struct pyroscope_request heading = {.from_s = (end_ns - recorded_ns) / SECOND,
                                        .until_s = end_ns / SECOND};
    heading.from_s = MAX(heading.from_s, clock_ns(CLOCK_REALTIME) / SECOND - MAX_AGE_S / 2);
    take_seconds(pyroscope, &heading);
    *requests = (struct pyroscope_requests){0};
    uint32_t *by_set = calloc(profile_sizes(delta).label_sets, sizeof *by_set);
    int result = by_set ? pyroscope_find_series(pyroscope, delta, by_set) : -ENOMEM;
    for (uint32_t id = 0; id < pyroscope->series.table.count && result == 0; id++) {
        heading.tags = (char *)string_table_text(&pyroscope->series, id);
        result = add_series(requests, delta, by_set, id, heading);
    }
    free(by_set);
    return result;
}

bool pyroscope_address(struct pyroscope *pyroscope, struct pyroscope_request *request) {
    int64_t oldest_s = clock_ns(CLOCK_REALTIME) / SECOND - MAX_AGE_S;
    // The next delta begins later than this.
    request->from_s = MAX(request->from_s, oldest_s);
    request->until_s = MAX(request->until_s, request->from_s + 1);
    free(request->message.query);
    // At this rate each count is a nanosecond.
    if (asprintf(&request->message.query,
                 "name=%s%s%%7Bestimated%%3D%s%s%%7D&from=%" PRId64 "&until=%" PRId64
                 "&format=folded&sampleRate=1000000000&spyName=cuflame",
                 pyroscope->application, request->suffix, request->is_estimated ? "true" : "false",
                 pyroscope->is_full ? "" : request->tags, request->from_s, request->until_s) < 0)
        request->message.query = NULL;
    return request->message.query != NULL;
}

// Unlike its other limits, that on series does not pass with time.
void pyroscope_note_reply(struct pyroscope *pyroscope, const struct http_reply *reply) {
    pyroscope->is_full = pyroscope->is_full || (reply->status == 429 && strcasestr(reply->text, "series"));
}

void pyroscope_init(struct pyroscope *pyroscope, const char *application) {
    *pyroscope = (struct pyroscope){.application = application};
    string_table_init(&pyroscope->series, SIZE_MAX);
    string_table_init(&pyroscope->dropped_keys, SIZE_MAX);
}

void pyroscope_free(struct pyroscope *pyroscope) {
    string_table_clear(&pyroscope->series);
    string_table_clear(&pyroscope->dropped_keys);
}

void pyroscope_requests_free(struct pyroscope_requests *requests) {
    for (size_t i = 0; i < requests->count; i++) {
        free(requests->all[i].tags);
        free(requests->all[i].message.query);
        free(requests->all[i].message.body.data);
    }
    free(requests->all);
}
