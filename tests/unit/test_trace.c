#include "base/gzip.h"
#include "collector/sources/nvml/counters.h"
#include "exporters/trace/listing/listing.h"
#include "exporters/trace/perfetto/lanes.h"
#include "exporters/trace/perfetto/perfetto.h"
#include "exporters/trace/records.h"
#include "exporters/trace/writer.h"
#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum { ROOMY = 1 << 30, STEP_NS = 1000, MS = 1000000 };

static char path[] = "/tmp/cuflame-test-trace-XXXXXX";

struct recording {
    struct profile *profile;
    struct trace_writer *writer;
};

static struct recording begin(int64_t limit) {
    struct profile *profile = profile_new(NULL);
    struct process process = {"id", "run", "host", "job", 7, .start_ns = SOME_TIME_NS};
    return (struct recording){profile, trace_writer_new(path, limit, profile, &process)};
}

static int save(struct recording recording) {
    struct error error;
    return trace_writer_save(recording.writer, SOME_TIME_NS + 1000L * MS, true, 0, &error);
}

static struct bytes end(struct recording recording) {
    trace_writer_free(recording.writer);
    profile_free(recording.profile);
    return read_file(path);
}

// NULL if it is refused.
static struct trace *load(struct bytes file) {
    struct trace *trace = trace_new();
    struct error error = {""};
    FILE *in = fmemopen(file.data, file.size, "r");
    assert_non_null(in);
    int result = trace_read(trace, in, &error);
    (void)fclose(in);
    if (result == 0 && trace_finish(trace) == 0)
        return trace;
    assert_int_equal(result, -EINVAL);
    assert_true(*error.text);
    trace_free(trace);
    return NULL;
}

static struct trace *end_and_load(struct recording recording) {
    struct bytes file = end(recording);
    struct trace *trace = load(file);
    free(file.data);
    assert_non_null(trace);
    return trace;
}

static void add(struct recording recording, enum frame_kind kind, int64_t start, int64_t end_time,
                uint32_t id) {
    struct trace_site site = {
        profile_push_frame(recording.profile, ROOT_STACK, (struct frame){"f", "", .kind = kind}),
        .thread = frame_kind_is_operation(kind) ? 0 : 9};
    trace_writer_add_event(recording.writer,
                           (struct time_span){SOME_TIME_NS + start, SOME_TIME_NS + end_time}, id, &site);
}

// What is added depends on `number` alone.
static struct trace_site site_of(struct profile *profile, uint32_t number) {
    random_seed(number);
    char stack[64];
    (void)snprintf(stack, sizeof stack, "main;f%u;k%u", random_below(9), random_below(9));
    struct label label = {"task", stack + strlen("main;f0;")};
    return (struct trace_site){stack_from(profile, stack),
                               profile_intern_labels(profile, &label, random_below(2)),
                               random_below(3),
                               random_below(2),
                               random_below(UINT32_MAX),
                               {random_below(INT32_MAX), 2, 3},
                               {4, 5, random_below(2)},
                               random_below(2),
                               random_below(2),
                               (uint64_t)random_below(9) << 40};
}

static struct time_span time_of(uint32_t number) {
    int64_t start_ns = SOME_TIME_NS + (int64_t)number * STEP_NS;
    return (struct time_span){start_ns, start_ns + number % 500};
}

static void add_numbered(struct recording recording, uint32_t number) {
    struct trace_site site = site_of(recording.profile, number);
    trace_writer_add_event(recording.writer, time_of(number), number * 0x9e3779b9, &site);
}

TEST(events_come_back_in_order_with_every_field) {
    enum { COUNT = 20000, STRIDE = 7919 };
    struct recording recording = begin(ROOMY);
    for (uint32_t i = 0; i < COUNT; i++) {
        add_numbered(recording, i * STRIDE % COUNT);
        assert_true(i != 100 || save(recording) == 0);
    }
    assert_int_equal(save(recording), 0);
    struct trace *trace = end_and_load(recording);
    assert_int_equal(trace->event_count, COUNT);
    for (uint32_t i = 0; i < COUNT; i++) {
        const struct trace_event *event = &trace->events[i];
        struct trace_site site = site_of(trace->profile, i);
        assert_memory_equal(&trace_place(trace, event)->site, &site, sizeof site);
        assert_int_equal(event->start_ns, time_of(i).start_ns);
        assert_int_equal(event->end_ns, time_of(i).end_ns);
        assert_int_equal(event->correlation_id, (uint32_t)(i * 0x9e3779b9));
    }
    trace_free(trace);
}

static void assert_keeps_or_counts(struct recording recording, int64_t limit, enum trace_stop stop) {
    enum { COUNT = 15000 };
    for (uint32_t i = 0; i < COUNT; i++) {
        add_numbered(recording, i);
        if (i % 1000 == 0)
            save(recording);
    }
    assert_int_equal(save(recording), -EFBIG);
    struct bytes file = end(recording);
    assert_in_range(file.size, limit - 2048, limit);
    struct trace *trace = load(file);
    const struct trace_state *found = &trace->sources[0].state;
    assert_int_equal(found->stop, stop);
    assert_false(trace->sources[0].is_cut);
    assert_in_range(trace->event_count, 1, COUNT - 1);
    assert_int_equal(found->left_out, COUNT - trace->event_count);
    assert_int_equal(found->first_left_out_ns, time_of((uint32_t)trace->event_count).end_ns);
    assert_int_equal(found->last_left_out_ns, time_of(COUNT - 1).end_ns);
    trace_free(trace);
    free(file.data);
}

TEST(at_its_limit_each_event_is_kept_or_counted) {
    for (int64_t limit = 16 << 10; limit < 200 << 10; limit = limit * 3 + 1)
        assert_keeps_or_counts(begin(limit), limit, TRACE_AT_LIMIT);
}

TEST(so_it_is_when_the_disk_is_full) {
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    (void)signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){50000, before.rlim_max});
    assert_keeps_or_counts(begin(ROOMY), 50000, TRACE_UNWRITABLE);
    setrlimit(RLIMIT_FSIZE, &before);
}

TEST(times_that_a_file_cannot_hold_do_not_spoil_it) {
    struct recording recording = begin(ROOMY);
    add(recording, FRAME_KERNEL, -2 * SOME_TIME_NS, INT64_MAX - SOME_TIME_NS, 1);
    add(recording, FRAME_KERNEL, 5, 4, 2);
    save(recording);
    struct trace *trace = end_and_load(recording);
    assert_int_equal(trace->event_count, 2);
    assert_int_equal(trace->events[1].end_ns, trace->events[1].start_ns);
    trace_free(trace);
}

static struct bytes small_file(bool in_blocks) {
    struct recording recording = begin(ROOMY);
    trace_writer_add_gpu(recording.writer, 0, (struct gpu){"GPU-1", .name = "a GPU"});
    for (uint32_t i = 0; i < 4; i++) {
        add_numbered(recording, i);
        add(recording, FRAME_CALL, i, 2L * i, i);
        add(recording, FRAME_RANGE, i, 9, 0);
        trace_writer_add_reading(recording.writer,
                                 &(struct trace_reading){COUNTER_POWER, 0, SOME_TIME_NS, i});
        if (in_blocks)
            save(recording);
    }
    save(recording);
    return end(recording);
}

TEST(a_file_cut_anywhere_says_so_and_a_changed_one_is_never_misread) {
    struct bytes file = small_file(true);
    size_t events = 0;
    for (size_t size = 1; size <= file.size; size++) {
        struct trace *trace = load((struct bytes){file.data, size});
        assert_true(trace ? trace->event_count >= events : !events);
        assert_true(!trace || trace->sources[0].is_cut == (size < file.size));
        events = trace ? trace->event_count : 0;
        trace_free(trace);
    }
    assert_int_equal(events, 12);
    for (size_t bit = 0; bit < file.size * 8; bit += 3) {
        ((unsigned char *)file.data)[bit / 8] ^= (unsigned char)(1 << bit % 8);
        struct trace *trace = load(file);
        assert_true(!trace || trace->sources[0].is_cut || trace->event_count == events);
        trace_free(trace);
        ((unsigned char *)file.data)[bit / 8] ^= (unsigned char)(1 << bit % 8);
    }
    free(file.data);
}

// These bytes are behind the checksum, which a hostile file would get right.
TEST(any_records_are_refused_or_can_be_shown) {
    struct bytes file = small_file(false);
    struct bytes plain;
    struct error error;
    size_t at = TRACE_HEADER_BYTES + TRACE_LENGTH_BYTES;
    assert_int_equal(gzip_unpack(file.data + at, file.size - at, ROOMY, &plain, &error), 0);
    FILE *nowhere = fopen("/dev/null", "we");
    assert_non_null(nowhere);
    char *changed = malloc(plain.size);
    int accepted = 0;
    enum { TRIES = 4000 };
    for (uint64_t seed = 0; seed < TRIES; seed++) {
        random_seed(seed);
        memcpy(changed, plain.data, plain.size);
        for (uint32_t count = 1 + random_below(3); count; count--)
            changed[random_below((uint32_t)plain.size)] = (char)random_below(random_below(2) ? 256 : 8);
        struct trace_records records = {.trace = trace_new()};
        struct trace *trace = records.trace;
        if (trace_records_read(&records, changed, plain.size) == 0) {
            accepted++;
            assert_int_equal(trace_finish(trace), 0);
            assert_int_equal(trace_mark_slowest(trace, 0), 0);
            assert_int_equal(trace_print(&(struct terminal){nowhere, 20 + seed % 200, true}, trace), 0);
            assert_int_equal(trace_write_json(nowhere, trace), 0);
            assert_int_equal(perfetto_write(nowhere, trace, VIEW_DEFAULT), 0);
        }
        trace_records_free(&records);
        trace_free(trace);
    }
    assert_in_range(accepted, TRIES / 20, TRIES - TRIES / 20);
    (void)fclose(nowhere);
    free(changed);
    free(plain.data);
    free(file.data);
}

TEST(an_operation_finds_its_launch_across_a_wrap_and_a_skew) {
    struct recording recording = begin(ROOMY);
    add(recording, FRAME_CALL, 0, 5, 77);
    add(recording, FRAME_KERNEL, 10, 11, 77);
    add(recording, FRAME_KERNEL, 12, 13, 77);
    add(recording, FRAME_CALL, 20, 25, 77);
    add(recording, FRAME_KERNEL, 30, 31, 77);
    add(recording, FRAME_COPY, 40, 45, 78);
    add(recording, FRAME_CALL, 41, 50, 78);
    add(recording, FRAME_KERNEL, 60, 61, 79);
    add(recording, FRAME_CALL, 9000L * MS, 9001L * MS, 79);
    save(recording);
    struct trace *trace = end_and_load(recording);
    uint32_t launches[] = {NO_ID, 0, 0, NO_ID, 3, 6, NO_ID, NO_ID, NO_ID};
    for (size_t i = 0; i < COUNT_OF(launches); i++)
        assert_int_equal(trace->events[i].launch, launches[i]);
    trace_free(trace);
}

TEST(what_shares_a_lane_nests_and_on_a_stream_is_apart) {
    enum { COUNT = 600 };
    for (uint64_t seed = 0; seed < 12; seed++) {
        random_seed(seed);
        struct recording recording = begin(ROOMY);
        for (int i = 0; i < COUNT; i++) {
            int64_t start = random_below(1000);
            add(recording, i % 2 ? FRAME_KERNEL : FRAME_RANGE, start, start + random_below(2U << seed), 0);
        }
        save(recording);
        struct trace *trace = end_and_load(recording);
        struct lanes lanes;
        assert_int_equal(lanes_init(&lanes, trace), 0);
        uint32_t rows[COUNT];
        for (uint32_t b = 0; b < COUNT; b++) {
            rows[b] = lanes_place(&lanes, b);
            const struct trace_event *later = &trace->events[b];
            bool is_range = trace_place(trace, later)->kind == FRAME_RANGE;
            for (uint32_t a = 0; a < b; a++)
                assert_true(rows[a] != rows[b] || trace->events[a].end_ns <= later->start_ns ||
                            (is_range && trace->events[a].end_ns >= later->end_ns));
        }
        assert_true(seed > 1 || lanes.table.count < 12);
        lanes_free(&lanes);
        trace_free(trace);
    }
}

TEST(a_rate_survives_one_wrap_and_is_unknown_after_a_long_pause) {
    assert_int_equal(gpu_counters_rate(UINT32_MAX - 99, 900, true, 1, 20L * MS), 50000);
    assert_int_equal(gpu_counters_rate(100, 1100, true, 1, 100L * MS), -1);
    assert_int_equal(gpu_counters_rate(100, 1100, false, 1024, 1000L * MS), 1024000);
    assert_int_equal(gpu_counters_rate(1100, 100, false, 1024, 20L * MS), -1);
}

int main(void) {
    int descriptor = mkstemp(path);
    if (descriptor < 0)
        return 1;
    close(descriptor);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_come_back_in_order_with_every_field),
        cmocka_unit_test(at_its_limit_each_event_is_kept_or_counted),
        cmocka_unit_test(so_it_is_when_the_disk_is_full),
        cmocka_unit_test(times_that_a_file_cannot_hold_do_not_spoil_it),
        cmocka_unit_test(a_file_cut_anywhere_says_so_and_a_changed_one_is_never_misread),
        cmocka_unit_test(any_records_are_refused_or_can_be_shown),
        cmocka_unit_test(an_operation_finds_its_launch_across_a_wrap_and_a_skew),
        cmocka_unit_test(what_shares_a_lane_nests_and_on_a_stream_is_apart),
        cmocka_unit_test(a_rate_survives_one_wrap_and_is_unknown_after_a_long_pause),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failed;
}
