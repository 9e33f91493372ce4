#include "support.h"

#include "exporters/formats/folded.h"
#include "exporters/profile_json/profile_json.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t random_state;

void random_seed(uint64_t seed) {
    random_state = seed * 2 + 1;
}

uint32_t random_below(uint32_t limit) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(random_state >> 33) % limit;
}

uint32_t stack_from(struct profile *profile, const char *path) {
    char *copy = strdup(path);
    uint32_t stack = ROOT_STACK;
    for (char *rest = copy; rest;) {
        const char *name = strsep(&rest, ";");
        stack = profile_push_frame(
            profile, stack,
            (struct frame){name, rest ? "/job" : "", .kind = rest ? FRAME_NATIVE : FRAME_KERNEL});
    }
    free(copy);
    return stack == NO_ID ? profile_other_stack(profile, FRAME_KERNEL) : stack;
}

static struct sample kernel_sample(struct profile *profile, const char *path, int64_t ns) {
    return (struct sample){.stack = stack_from(profile, path),
                           .values = {[METRIC_GPU_TIME] = ns, [METRIC_COUNT] = 1},
                           .durations = durations_of(ns, 1)};
}

void add_kernel(struct profile *profile, const char *path, int64_t ns) {
    struct sample sample = kernel_sample(profile, path, ns);
    assert_int_equal(profile_add_sample(profile, &sample), 0);
}

void fill_randomly(struct profile *profile, uint64_t seed, int operations) {
    random_seed(seed);
    for (int i = 0; i < operations; i++) {
        char path[32] = "";
        for (uint32_t depth = 1 + random_below(4), at = 0; depth; depth--)
            at += (uint32_t)sprintf(path + at, "%c%s", 'a' + random_below(3), depth > 1 ? ";" : "");
        // Small enough for the sums of squares to be exact, whatever their order.
        struct sample sample = kernel_sample(profile, path, random_below(1U << random_below(20)));
        char rank[2] = {(char)('0' + random_below(5))};
        sample.labels =
            profile_intern_labels(profile, (struct label[]){{"rank", rank}, {"gpu", "one"}}, random_below(3));
        sample.bucket =
            profile_bucket_at(profile, SOME_TIME_NS + BUCKET_NS * random_below(1U << random_below(12)), 0);
        sample.values[METRIC_BYTES] = random_below(1000);
        assert_int_equal(profile_add_sample(profile, &sample), 0);
        enum series_kind series = (enum series_kind)random_below(SERIES_KINDS);
        uint32_t state = series == SERIES_STATES ? 1 + random_below(3) : 0;
        assert_int_equal(profile_add_point(profile, (struct point){series, sample.bucket, sample.labels,
                                                                   state, random_below(1000)}),
                         0);
    }
    assert_int_equal(profile_add_loss(profile, LOSS_BAD_TIME, random_below(5)), 0);
}

int64_t total_of(const struct profile *profile, enum metric metric) {
    int64_t totals[METRICS] = {0};
    for (uint32_t id = 0; id < profile_sizes(profile).samples; id++)
        sample_add_values(profile_sample(profile, id), totals, METRICS);
    return totals[metric];
}

static void print_place(FILE *out, const struct profile *profile, uint32_t bucket, uint32_t label_set) {
    struct label labels[MAX_LABELS];
    for (size_t i = profile_labels(profile, label_set, labels); i > 0; i--)
        (void)fprintf(out, "%s=%s ", labels[i - 1].key, labels[i - 1].value);
    const struct bucket *time = profile_bucket(profile, bucket);
    (void)fprintf(out, "@%" PRId64 "+%" PRId64 " %g ", time->start_ns, time->width_ns, time->coverage);
}

static void print_sample(FILE *out, const struct profile *profile, const struct sample *sample) {
    print_place(out, profile, sample->bucket, sample->labels);
    for (uint32_t id = sample->stack; id != ROOT_STACK; id = profile_stack(profile, id)->parent) {
        const struct frame *frame = profile_leaf(profile, id);
        (void)fprintf(out, "%d:%s:%s:%u<", frame->kind, frame->name, frame->file, frame->line);
    }
    for (int metric = 0; metric < DENSE_METRICS; metric++)
        (void)fprintf(out, " %" PRId64, sample->values[metric]);
    const struct durations *durations = &sample->durations;
    (void)fprintf(out, " %" PRId64 " %" PRId64 " %" PRId64 " %.0f", durations->count, durations->min,
                  durations->max, durations->sum_of_squares);
    for (int bin = 0; bin < DURATION_BINS; bin++)
        if (durations_in_bin(durations, bin))
            (void)fprintf(out, " %d:%" PRId64, bin, durations_in_bin(durations, bin));
}

static int by_text(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

char *describe_profile(const struct profile *profile) {
    struct profile_sizes sizes = profile_sizes(profile);
    size_t count = (size_t)sizes.samples + sizes.points;
    char **lines = (char **)calloc(count + 1, sizeof *lines);
    size_t size;
    for (uint32_t id = 0; id < count; id++) {
        FILE *line = open_memstream(&lines[id], &size);
        if (id < sizes.samples) {
            print_sample(line, profile, profile_sample(profile, id));
        } else {
            const struct point *point = profile_point(profile, id - sizes.samples);
            print_place(line, profile, point->bucket, point->labels);
            (void)fprintf(line, "series %d %u %" PRId64, point->series, point->state, point->value);
        }
        (void)fclose(line);
    }
    qsort((void *)lines, count, sizeof *lines, by_text);
    char *text;
    FILE *out = open_memstream(&text, &size);
    for (size_t i = 0; i < count; i++) {
        (void)fprintf(out, "%s\n", lines[i]);
        free(lines[i]);
    }
    for (enum loss loss = 0; loss < LOSSES; loss++)
        (void)fprintf(out, "%" PRId64 " ", profile_loss(profile, loss));
    (void)fclose(out);
    free((void *)lines);
    return text;
}

char *folded_text(const struct profile *profile, enum metric metric, enum view_kind frames) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert_int_equal(folded_write(out, profile, &(struct reading){metric, frames, NULL}), 0);
    (void)fclose(out);
    return text;
}

char *json_text(const struct profile *profile) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert_int_equal(profile_json_write(out, profile), 0);
    (void)fclose(out);
    return text;
}

struct bytes read_file(const char *path) {
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    struct bytes file = {malloc((size_t)status.st_size), (size_t)status.st_size};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    assert_int_equal(pread(descriptor, file.data, file.size, 0), file.size);
    close(descriptor);
    return file;
}

void assert_text(char *actual, const char *expected) {
    assert_string_equal(actual, expected);
    free(actual);
}

void assert_same_profile(const struct profile *left, const struct profile *right) {
    char *expected = describe_profile(right);
    assert_text(describe_profile(left), expected);
    free(expected);
}
