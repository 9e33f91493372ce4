#include "server/workers/query.h"

#include "base/clock.h"
#include "base/parse.h"
#include "server/workers/query_time.h"

#include <errno.h>
#include <event2/http.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define PAGE_RECENT_NS (86400 * SECOND)

enum { PAGE_BUCKETS = 512, JSON_BUCKETS = 4096, DEFAULT_WIDTH = 160, MIN_WIDTH = 20, MAX_WIDTH = 1000 };

enum word { FROM, TO, LABEL, MATCH, EXCLUDE, RANGE, JOB, FORMAT, METRIC, FRAMES, GROUP_BY, WORDS };

static const char *const word_names[WORDS] = {"from", "to",     "label",  "match",  "exclude", "range",
                                              "job",  "format", "metric", "frames", "group-by"};

// In place, since it never grows.
static int decode(char *text, struct error *error) {
    size_t size;
    char *plain = evhttp_uridecode(text, true, &size);
    if (!plain)
        return error_from_code(error, -ENOMEM);
    int result = strlen(plain) == size ? 0 : error_set(error, -EINVAL, "a parameter has a zero byte in it");
    if (result == 0)
        memcpy(text, plain, size + 1);
    free(plain);
    return result;
}

// Cuts the next one off `*rest`. Returns 1, 0 at the end, or a negative errno.
static int next_parameter(char **rest, char **key, char **value, struct error *error) {
    do
        *value = strsep(rest, "&");
    while (*value && !**value);
    if (!*value)
        return 0;
    *key = strsep(value, "=");
    int result = decode(*key, error);
    if (result == 0 && (!*value || !**value))
        return error_set(error, -EINVAL, "the parameter \"%s\" has no value", *key);
    result = result < 0 ? result : decode(*value, error);
    return result < 0 ? result : 1;
}

static int take_choice(struct query *query, enum word word, char *value, struct error *error) {
    struct choice *choice = &query->choice;
    if (choice->label_count == MAX_QUERY_WORDS || choice->patterns.count == MAX_QUERY_WORDS)
        return error_set(error, -EINVAL, "there must be fewer than %d labels, and as few patterns",
                         MAX_QUERY_WORDS);
    if (word != LABEL) {
        query->patterns[choice->patterns.count++] = (struct pattern){value, word == EXCLUDE, word == RANGE};
        return 0;
    }
    if (*value == '=' || !strchr(value, '='))
        return error_set(error, -EINVAL, "the label \"%s\" is not of the form KEY=VALUE", value);
    const char *key = strsep(&value, "=");
    query->labels[choice->label_count++] = (struct label){key, value};
    return 0;
}

static void describe(struct query *query, enum word word, const char *value) {
    size_t used = strlen(query->description);
    (void)snprintf(query->description + used, sizeof query->description - used, "%s %s=%s",
                   used ? "," : "This is only the part chosen by", word_names[word], value);
}

// `words` gets those that are given once.
static int read_words(struct query *query, char *rest, const char *words[WORDS], struct error *error) {
    char *key;
    char *value;
    int result;
    while ((result = next_parameter(&rest, &key, &value, error)) > 0) {
        int word =
            parse_choice("parameter", key, word_names, query->kind == QUERY_EXPORT ? WORDS : FORMAT, error);
        if (word < 0)
            return word;
        if (word < JOB)
            describe(query, (enum word)word, value);
        if (word >= LABEL && word <= RANGE)
            result = take_choice(query, (enum word)word, value, error);
        else if (words[word])
            result = error_set(error, -EINVAL, "the parameter %s is given twice", word_names[word]);
        else
            words[word] = value;
        if (result < 0)
            break;
    }
    return result;
}

static int read_range(struct query *query, const char *const words[WORDS], struct error *error) {
    int64_t now_ns = clock_ns(CLOCK_REALTIME);
    int64_t ends[] = {[FROM] = 0, [TO] = INT64_MAX};
    for (enum word word = FROM; word <= TO; word++) {
        bool moves = false;
        if (words[word] && (ends[word] = query_time_read(words[word], now_ns, &moves)) < 0)
            return error_set(error, -EINVAL,
                             "%s needs a time such as -15m, 2026-01-31T12:00:00Z or Unix seconds, not \"%s\"",
                             word_names[word], words[word]);
        query->moves = query->moves || moves;
    }
    if (words[FROM] && words[TO] && ends[FROM] >= ends[TO])
        return error_set(error, -EINVAL, "from=%s is not before to=%s", words[FROM], words[TO]);
    query->wanted.range = (struct time_span){ends[FROM], ends[TO]};
    query->wanted.recent_ns = query->kind != QUERY_EXPORT && !words[FROM] && !words[TO] ? PAGE_RECENT_NS : 0;
    return 0;
}

// What the page itself adds, as html.h has it. `*within` is the query of its address.
static int read_page_words(struct query *query, char *rest, const char **frames, char **within,
                           struct error *error) {
    static const char *const names[] = {"from", "to", "frames", "within"};
    int64_t focus_ns[2] = {0};
    char *key;
    char *value;
    int result;
    while ((result = next_parameter(&rest, &key, &value, error)) > 0) {
        int at = parse_choice("parameter", key, names, sizeof names / sizeof *names, error);
        if (at < 0)
            return at;
        char *end = NULL;
        long long ms = at <= TO ? strtoll(value, &end, 10) : 0;
        if (end && *end)
            return error_set(error, -EINVAL, "from and to must be whole milliseconds");
        if (at <= TO)
            focus_ns[at] = ms < 0 ? 0 : ms < LATEST_NS / MILLISECOND ? ms * MILLISECOND : LATEST_NS;
        else if (at == TO + 1)
            *frames = value;
        else
            *within = value;
    }
    if (focus_ns[FROM] < focus_ns[TO])
        query->wanted.focus = (struct time_span){focus_ns[FROM], focus_ns[TO]};
    return result;
}

static int read_request(struct query *query, const char *const words[WORDS], struct error *error) {
    struct export_words export = {.format = query->kind == QUERY_EXPORT ? words[FORMAT] : "html",
                                  .metric = words[METRIC],
                                  .frames = words[FRAMES],
                                  .group_key = words[GROUP_BY]};
    int result = export_request_read(&query->request, &export, error);
    if (result < 0)
        return result;
    enum export_format format = query->request.format;
    struct reading *reading = &query->request.page.reading;
    if (format == EXPORT_PERFETTO)
        return error_set(
            error, -EINVAL,
            "a timeline needs single events, which are not pushed; export the folder of a run with --trace");
    bool has_times = format == EXPORT_JSON || format == EXPORT_HTML;
    reading->metric =
        reading->metric == DEFAULT_METRIC && format != EXPORT_SPEEDSCOPE ? METRIC_GPU_TIME : reading->metric;
    query->wanted.buckets = !has_times ? 1 : format == EXPORT_JSON ? JSON_BUCKETS : PAGE_BUCKETS;
    query->wanted.needs_held = format != EXPORT_FOLDED || metric_is_level(reading->metric);
    query->wanted.needs_detail =
        query->choice.label_count || query->choice.patterns.count || reading->group_key;
    query->choice.needs_processes = format != EXPORT_FOLDED || query->wanted.needs_held;
    query->choice.patterns.frames = reading->frames;
    query->choice.trims_processes = format != EXPORT_JSON;
    return 0;
}

static int read_job_words(struct query *query, char *rest, struct error *error) {
    static const char *const status_names[] = {"job", "format", "width"};
    static const char *const forms[STATUS_FORMS] = {"json", "text", "stacks"};
    char *key;
    char *value;
    int result;
    query->width = DEFAULT_WIDTH;
    while ((result = next_parameter(&rest, &key, &value, error)) > 0) {
        bool is_diff = query->kind == QUERY_DIFF;
        if (query->kind == QUERY_JOBS)
            return error_set(error, -EINVAL, "this route takes no parameters");
        int word = parse_choice("parameter", key, is_diff ? diff_side_names : status_names,
                                is_diff ? DIFF_SIDES : 3, error);
        int form = word == 1 && !is_diff ? parse_choice("format", value, forms, STATUS_FORMS, error) : 0;
        if (word < 0 || form < 0)
            return -EINVAL;
        if (is_diff || word == 0)
            query->jobs[word] = value;
        else if (word == 1)
            query->status_form = (enum status_form)form;
        else
            query->width = (size_t)MIN(MAX(parse_count(value), MIN_WIDTH), MAX_WIDTH);
    }
    if (result == 0 && query->kind == QUERY_DIFF && !(query->jobs[DIFF_BEFORE] && query->jobs[DIFF_AFTER]))
        return error_set(error, -EINVAL, "a comparison needs two jobs, as before=ID&after=ID");
    return result;
}

int query_read(struct query **made, enum query_kind kind, const char *parameters, struct error *error) {
    struct query *query = *made = calloc(1, sizeof *query);
    if (!query || !(query->text = strdup(parameters ? parameters : "")))
        return error_from_code(error, -ENOMEM);
    query->kind = kind;
    if (kind >= QUERY_JOBS)
        return read_job_words(query, query->text, error);
    query->choice.labels = query->labels;
    query->choice.patterns.all = query->patterns;
    const char *words[WORDS] = {0};
    char *rest = kind == QUERY_PAGE ? NULL : query->text;
    int result = kind == QUERY_PAGE ? read_page_words(query, query->text, &words[FRAMES], &rest, error) : 0;
    if (result == 0)
        result = read_words(query, rest, words, error);
    if (result == 0)
        result = read_range(query, words, error);
    query->jobs[0] = words[JOB] && strcmp(words[JOB], "all") != 0 ? words[JOB] : NULL;
    query->reaches_now = !words[TO];
    return result < 0 ? result : read_request(query, words, error);
}

void query_free(struct query *query) {
    if (query)
        free(query->text);
    free(query);
}
