// The sweep against an oracle that looks at every tick.
#include "stackmerge/timeline/idle.h"
#include "support.h"

// A tick divides the launch latency, and the run reaches over several buckets.
enum { TICKS = 30000, TICK_NS = 25000, ROOM = 2 * TICKS, MAX_INTERVALS = 4000, LAUNCHERS = 5 };

static int64_t at(int64_t tick) {
    return SOME_TIME_NS + tick * TICK_NS;
}

struct bench {
    struct profile *profile;
    struct idle idle;
    struct sweep sweep;
    uint32_t stacks[LAUNCHERS];
};

static void begin(struct bench *bench) {
    bench->profile = profile_new(NULL);
    idle_init(&bench->idle, bench->profile);
    bench->sweep = (struct sweep){
        .profile = bench->profile, .origin_ns = at(0), .on_gap = idle_charge, .listener = &bench->idle};
    for (uint32_t i = 0; i < LAUNCHERS; i++) {
        uint32_t line = profile_push_frame(bench->profile, ROOT_STACK,
                                           (struct frame){"f", "job.py", i + 1, .kind = FRAME_PYTHON});
        bench->stacks[i] =
            profile_push_frame(bench->profile, line, (struct frame){"call", "", .kind = FRAME_CALL});
    }
    sweep_open(&bench->sweep, at(0), 0);
}

static void end(struct bench *bench) {
    sweep_free(&bench->sweep);
    idle_free(&bench->idle);
    profile_free(bench->profile);
}

static void add_work(struct bench *bench, int launcher, int64_t queued, int64_t from, int64_t to) {
    sweep_add(&bench->sweep, &(struct interval){at(from), at(to), at(queued), bench->stacks[launcher],
                                                .activity = ACTIVITY_KERNEL, .sampling = EXACT_WEIGHT});
}

static void add_wait(struct bench *bench, int launcher, int64_t from, int64_t to) {
    sweep_add(&bench->sweep, &(struct interval){at(from), at(to), 0, bench->stacks[launcher], .call = 1,
                                                ACTIVITY_WAIT, true, EXACT_WEIGHT});
}

static int64_t series_total(const struct profile *profile, enum series_kind series) {
    int64_t total = 0;
    for (uint32_t id = 0; id < profile_sizes(profile).points; id++)
        total += profile_point(profile, id)->series == series ? profile_point(profile, id)->value : 0;
    return total;
}

enum { BUCKETS = (int64_t)ROOM * TICK_NS / BUCKET_NS + 1, START_UP = LAUNCHERS, QUEUED, NO_LATER, CULPRITS };

struct account {
    int64_t states[BUCKETS][STATES], idle[BUCKETS][CULPRITS], busy[BUCKETS];
};

static int64_t bucket_of(int64_t time_ns) {
    return (time_ns - SOME_TIME_NS) / BUCKET_NS;
}

static int culprit_of(const struct profile *profile, uint32_t stack) {
    const struct frame *outermost = profile_frame(profile, profile_stack(profile, stack)->outermost);
    if (outermost->kind == FRAME_PYTHON)
        return (int)outermost->line - 1;
    return strcmp(outermost->name, IDLE_START_UP) == 0 ? START_UP
           : strcmp(outermost->name, IDLE_QUEUED) == 0 ? QUEUED
                                                       : NO_LATER;
}

static void read_account(const struct profile *profile, struct account *account) {
    for (uint32_t id = 0; id < profile_sizes(profile).points; id++) {
        const struct point *point = profile_point(profile, id);
        int64_t bucket = bucket_of(profile_bucket(profile, point->bucket)->start_ns);
        account->states[bucket][point->state] += point->series == SERIES_STATES ? point->value : 0;
        account->busy[bucket] += point->series == SERIES_BUSY ? point->value : 0;
    }
    for (uint32_t id = 0; id < profile_sizes(profile).samples; id++) {
        const struct sample *sample = profile_sample(profile, id);
        account->idle[bucket_of(profile_bucket(profile, sample->bucket)->start_ns)]
                     [culprit_of(profile, sample->stack)] += sample->values[METRIC_IDLE];
    }
}

static void reckon(const struct interval *all, size_t count, int64_t ticks, struct account *account) {
    static uint8_t states[ROOM];
    static const struct interval *starting[ROOM];
    memset(states, 0, sizeof states);
    memset((void *)starting, 0, sizeof starting);
    int64_t first = ROOM;
    for (const struct interval *one = all; one < all + count; one++) {
        int64_t start = (one->start_ns - at(0)) / TICK_NS;
        for (int64_t tick = start; at(tick) < one->end_ns; tick++)
            states[tick] |= (uint8_t)STATE_OF(one->activity);
        if (STATE_OF(one->activity) & STATE_DEVICE) {
            starting[start] = one;
            first = start < first ? start : first;
        }
    }
    const struct interval *next = NULL;
    for (int64_t tick = ticks - 1; tick >= 0; tick--) {
        int64_t bucket = bucket_of(at(tick));
        next = starting[tick] ? starting[tick] : next;
        account->states[bucket][states[tick]] += states[tick] ? TICK_NS : 0;
        if (states[tick] & STATE_DEVICE)
            account->busy[bucket] += TICK_NS;
        else if (!next || tick < first)
            account->idle[bucket][next ? START_UP : NO_LATER] += TICK_NS;
        else
            account->idle[bucket][at(tick) - LAUNCH_LATENCY_NS < next->queued_ns ? next->call % LAUNCHERS
                                                                                 : QUEUED] += TICK_NS;
    }
}

// No two start together, so that it is clear which one ends a gap.
static size_t make_up(const struct bench *bench, struct interval *all, int64_t *ticks) {
    size_t count = 0;
    uint32_t spacing = 1U << (2 + random_below(9));
    for (int64_t start = random_below(spacing); start < TICKS && count < MAX_INTERVALS;
         start += 1 + random_below(spacing), count++) {
        int64_t length = 1 + random_below(1U << random_below(random_below(50) ? 6 : 14));
        uint32_t call = (uint32_t)count * LAUNCHERS + random_below(LAUNCHERS);
        int64_t queued_ns =
            random_below(10) ? at(start + 2 - random_below(1U << random_below(8))) : NOT_QUEUED;
        all[count] = (struct interval){at(start),
                                       at(start + length),
                                       queued_ns,
                                       bench->stacks[call % LAUNCHERS],
                                       NO_LABELS,
                                       call,
                                       (uint8_t)random_below(ACTIVITIES),
                                       random_below(2),
                                       EXACT_WEIGHT};
        *ticks = start + length > *ticks ? start + length : *ticks;
    }
    return count;
}

TEST(states_busy_time_and_blame_equal_the_oracles_whatever_the_order_of_arrival) {
    static struct interval all[MAX_INTERVALS];
    for (uint64_t seed = 0; seed < 300; seed++) {
        random_seed(seed);
        struct bench bench;
        begin(&bench);
        int64_t ticks = TICKS;
        size_t count = make_up(&bench, all, &ticks);
        struct account expected = {0};
        reckon(all, count, ticks, &expected);
        for (size_t i = 0; i < count; i++) {
            struct interval *other = &all[i + random_below((uint32_t)(count - i < 40 ? count - i : 40))];
            struct interval drawn = *other;
            *other = all[i];
            sweep_add(&bench.sweep, &drawn);
            int64_t watermark_ns = random_below(20) ? 0 : INT64_MAX;
            for (size_t rest = i + 1; rest < count && watermark_ns; rest++)
                watermark_ns = all[rest].start_ns < watermark_ns ? all[rest].start_ns : watermark_ns;
            if (watermark_ns)
                sweep_advance(&bench.sweep, watermark_ns - random_below(3 * TICK_NS));
        }
        sweep_close(&bench.sweep, at(ticks), 0);
        struct account found = {0};
        read_account(bench.profile, &found);
        assert_memory_equal(&found, &expected, sizeof found);
        assert_int_equal(series_total(bench.profile, SERIES_BUSY) + total_of(bench.profile, METRIC_IDLE),
                         ticks * TICK_NS);
        assert_int_equal(profile_loss(bench.profile, LOSS_LATE), 0);
        end(&bench);
    }
}

TEST(a_stall_names_the_line_before_it_and_a_wait_answers_for_as_long_as_it_waited) {
    struct bench bench;
    begin(&bench);
    add_work(&bench, 0, 10, 10, 20);
    add_work(&bench, 1, 820, 820, 830);
    add_wait(&bench, 2, 822, 831);
    add_work(&bench, 3, 835, 835, 836); // 5 of the 8 ticks that were waited
    add_work(&bench, 3, 840, 840, 841); // the rest
    add_work(&bench, 4, 842, 842, 900);
    add_work(&bench, 0, 843, 901, 902);
    sweep_close(&bench.sweep, at(904), 0);
    assert_text(folded_text(bench.profile, METRIC_IDLE, VIEW_DEFAULT),
                "[no later launch] 50000\n"
                "[queued, waiting] 25000\n"
                "[start-up] 250000\n"
                "job.py:f:2;call;[stall];[after job.py:f:1] 20000000\n"
                "job.py:f:4;call;[launch gap];[after a wait at job.py:f:3] 225000\n"
                "job.py:f:5;call;[launch gap] 25000\n");
    end(&bench);
}

TEST(a_copy_that_holds_its_caller_was_queued_when_the_call_began) {
    struct bench bench;
    begin(&bench);
    add_work(&bench, 0, 0, 0, 10);
    add_wait(&bench, 1, 1, 101);
    sweep_add(&bench.sweep, &(struct interval){at(99), at(100), at(101), bench.stacks[1], .call = 1,
                                               ACTIVITY_DTOH, .sampling = EXACT_WEIGHT});
    sweep_close(&bench.sweep, at(100), 0);
    assert_text(folded_text(bench.profile, METRIC_IDLE, VIEW_DEFAULT), "[queued, waiting] 2225000\n");
    end(&bench);
}

TEST(a_pause_is_neither_busy_nor_idle) {
    struct bench bench;
    begin(&bench);
    add_work(&bench, 0, 1, 1, 2);
    sweep_close(&bench.sweep, at(4), 0);
    sweep_open(&bench.sweep, at(1000), 0);
    add_work(&bench, 0, 1004, 1004, 1005);
    sweep_close(&bench.sweep, at(1005), 0);
    assert_text(folded_text(bench.profile, METRIC_IDLE, VIEW_DEFAULT),
                "[no later launch] 50000\n[start-up] 125000\n");
    end(&bench);
}

TEST(late_work_counts_in_full_unless_other_work_has_been_counted_since_its_start) {
    struct bench bench;
    begin(&bench);
    add_wait(&bench, 0, 12, 14);
    sweep_advance(&bench.sweep, at(30));
    add_work(&bench, 0, 10, 10, 20);
    sweep_advance(&bench.sweep, at(30));
    assert_int_equal(profile_loss(bench.profile, LOSS_LATE), 0);
    add_work(&bench, 0, 15, 15, 25);
    sweep_close(&bench.sweep, at(30), 0);
    assert_int_equal(series_total(bench.profile, SERIES_BUSY), 15 * TICK_NS);
    assert_int_equal(total_of(bench.profile, METRIC_IDLE), 15 * TICK_NS);
    assert_int_equal(profile_loss(bench.profile, LOSS_LATE), 1);
    end(&bench);
}

static void add_sampled(struct bench *bench, int launcher, int64_t from, int64_t to,
                        struct sample_weight sampling) {
    sweep_add(&bench->sweep, &(struct interval){at(from), at(to), at(from), bench->stacks[launcher],
                                                .activity = ACTIVITY_KERNEL, .sampling = sampling});
}

TEST(a_window_stands_for_many_and_the_time_between_windows_is_neither_busy_nor_idle) {
    struct bench bench;
    begin(&bench);
    add_sampled(&bench, 0, 1000, 1002, (struct sample_weight){0, 0, 2}); // only for the gap after it
    add_sampled(&bench, 1, 1005, 1007, (struct sample_weight){10, 10, 2});
    add_sampled(&bench, 2, 2000, 2100, (struct sample_weight){1, 0, 4}); // a long one, by its own draw
    add_sampled(&bench, 0, 2010, 2012, (struct sample_weight){0, 0, 6}); // these two are on another stream
    add_sampled(&bench, 1, 2015, 2017, (struct sample_weight){10, 10, 6});
    sweep_close(&bench.sweep, at(3000), 7);
    assert_int_equal(series_total(bench.profile, SERIES_BUSY), (20 + 100) * TICK_NS);
    assert_text(folded_text(bench.profile, METRIC_IDLE, VIEW_DEFAULT),
                "job.py:f:2;call;[launch gap] 750000\n"
                "[Estimated: at least 10.0% of launches were recorded, and the figures are scaled up.] 0\n");
    end(&bench);
}

TEST(a_stall_is_scaled_up_only_as_far_as_there_was_time) {
    struct bench bench;
    begin(&bench);
    add_sampled(&bench, 0, 2000, 2001, (struct sample_weight){0, 0, 2});
    add_sampled(&bench, 1, 3001, 3002, (struct sample_weight){100, 100, 2});
    sweep_close(&bench.sweep, at(3002), 3);
    assert_int_equal(total_of(bench.profile, METRIC_IDLE), 3000 * TICK_NS);
    end(&bench);
}

TEST(a_gap_that_is_begun_while_work_is_still_queued_starts_at_its_end) {
    struct bench bench;
    begin(&bench);
    add_work(&bench, 0, 0, 0, 10);
    sweep_begin_gap(&bench.sweep, at(20), 4);
    add_sampled(&bench, 0, 30, 40, (struct sample_weight){1, 1, 2});
    add_sampled(&bench, 1, 140, 150, (struct sample_weight){1, 1, 4});
    sweep_begin_gap(&bench.sweep, at(160), 8);
    add_sampled(&bench, 0, 170, 180, (struct sample_weight){1, 1, 6});
    sweep_close(&bench.sweep, at(380), 8);
    assert_int_equal(total_of(bench.profile, METRIC_IDLE), (100 + 200) * TICK_NS);
    end(&bench);
}

TEST(a_stuck_watermark_costs_bounded_memory) {
    struct bench bench;
    begin(&bench);
    int64_t count = 2L * SWEEP_MAX_PENDING;
    for (int64_t i = 0; i < count; i++)
        add_work(&bench, 0, 0, 2 * i, 2 * i + 1);
    assert_true(bench.sweep.work.capacity <= SWEEP_MAX_PENDING);
    sweep_close(&bench.sweep, at(2 * count), 0);
    assert_int_equal(series_total(bench.profile, SERIES_BUSY), count * TICK_NS);
    assert_int_equal(total_of(bench.profile, METRIC_IDLE), count * TICK_NS);
    end(&bench);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(states_busy_time_and_blame_equal_the_oracles_whatever_the_order_of_arrival),
        cmocka_unit_test(a_stall_names_the_line_before_it_and_a_wait_answers_for_as_long_as_it_waited),
        cmocka_unit_test(a_copy_that_holds_its_caller_was_queued_when_the_call_began),
        cmocka_unit_test(a_pause_is_neither_busy_nor_idle),
        cmocka_unit_test(late_work_counts_in_full_unless_other_work_has_been_counted_since_its_start),
        cmocka_unit_test(a_window_stands_for_many_and_the_time_between_windows_is_neither_busy_nor_idle),
        cmocka_unit_test(a_stall_is_scaled_up_only_as_far_as_there_was_time),
        cmocka_unit_test(a_gap_that_is_begun_while_work_is_still_queued_starts_at_its_end),
        cmocka_unit_test(a_stuck_watermark_costs_bounded_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
