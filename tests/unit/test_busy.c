#include "busy.h"
#include "support.h"

enum { TICKS = 2000, TICK_NS = 1000000, MAX_LATENESS = 50 };

static int64_t busy_total(const struct profile *profile) {
    int64_t total = 0;
    for (uint32_t id = 0; id < profile_sizes(profile).points; id++) {
        const struct point *point = profile_point(profile, id);
        if (point->series != SERIES_BUSY)
            continue;
        assert_true(point->value <= profile_bucket(profile, point->bucket)->width_ns);
        total += point->value;
    }
    return total;
}

static int64_t at(uint32_t tick) {
    return SOME_TIME_NS + (int64_t)tick * TICK_NS;
}

TEST(busy_time_is_the_union_whatever_the_order_of_arrival) {
    for (uint64_t seed = 0; seed < 200; seed++) {
        random_seed(seed);
        struct busy_sweep sweep = {.profile = profile_new(NULL), .origin_ns = SOME_TIME_NS};
        bool busy[2 * TICKS] = {false};
        for (uint32_t now = 0; now < TICKS; now += random_below(40)) {
            uint32_t start = now + random_below(MAX_LATENESS);
            uint32_t length = random_below(1U << random_below(9));
            memset(&busy[start], true, length);
            busy_sweep_add(&sweep, at(start), at(start + length));
            if (random_below(4) == 0)
                busy_sweep_advance(&sweep, at(now));
        }
        busy_sweep_advance(&sweep, INT64_MAX);
        int64_t expected = 0;
        for (size_t tick = 0; tick < COUNT_OF(busy); tick++)
            expected += busy[tick] ? TICK_NS : 0;
        assert_int_equal(busy_total(sweep.profile), expected);
        assert_int_equal(profile_loss(sweep.profile, LOSS_LATE), 0);
        busy_sweep_free(&sweep);
        profile_free(sweep.profile);
    }
}

TEST(work_from_behind_the_watermark_is_never_counted_twice) {
    struct busy_sweep sweep = {.profile = profile_new(NULL), .origin_ns = SOME_TIME_NS};
    busy_sweep_add(&sweep, at(10), at(20));
    busy_sweep_advance(&sweep, at(30));
    busy_sweep_add(&sweep, at(15), at(25));
    busy_sweep_advance(&sweep, INT64_MAX);
    assert_int_equal(busy_total(sweep.profile), 15 * TICK_NS);
    assert_int_equal(profile_loss(sweep.profile, LOSS_LATE), 1);
    busy_sweep_free(&sweep);
    profile_free(sweep.profile);
}

TEST(a_stuck_watermark_costs_bounded_memory) {
    struct busy_sweep sweep = {.profile = profile_new(NULL), .origin_ns = SOME_TIME_NS};
    int64_t count = 3L * BUSY_MAX_PENDING;
    for (int64_t i = 0; i < count; i++)
        busy_sweep_add(&sweep, SOME_TIME_NS + 10 * i, SOME_TIME_NS + 10 * i + 3);
    assert_true(sweep.capacity <= BUSY_MAX_PENDING);
    busy_sweep_advance(&sweep, INT64_MAX);
    assert_int_equal(busy_total(sweep.profile), 3 * count);
    busy_sweep_free(&sweep);
    profile_free(sweep.profile);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(busy_time_is_the_union_whatever_the_order_of_arrival),
        cmocka_unit_test(work_from_behind_the_watermark_is_never_counted_twice),
        cmocka_unit_test(a_stuck_watermark_costs_bounded_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
