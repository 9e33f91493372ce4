#include "base/clock.h"
#include "collector/launch/call_clock.h"
#include "support.h"

#include <unistd.h>

enum { SLACK_NS = 2000, CALIBRATION_US = 60000 };

static void assert_follows_the_system(struct call_clock *clock) {
    for (int64_t end_ns = clock_ns(CLOCK_REALTIME) + 20 * MILLISECOND, after_ns = 0; after_ns < end_ns;) {
        int64_t before_ns = clock_ns(CLOCK_REALTIME);
        int64_t now_ns = call_clock_now(clock);
        after_ns = clock_ns(CLOCK_REALTIME);
        assert_in_range(now_ns, before_ns - SLACK_NS, after_ns + SLACK_NS);
    }
}

TEST(it_tells_the_systems_time_before_and_after_it_knows_the_counters_rate) {
    struct call_clock clock = {0};
    for (int round = 0; round < 4; round++) {
        assert_follows_the_system(&clock);
        usleep(CALIBRATION_US);
        call_clock_calibrate();
    }
    assert_follows_the_system(&clock);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_tells_the_systems_time_before_and_after_it_knows_the_counters_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
