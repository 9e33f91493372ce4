#include "collector/launch/events.h"
#include "support.h"

#include <pthread.h>

enum { THREADS = 4, EACH = 300000, FLOOD = 1100000 };

struct seen {
    uint64_t by_thread[THREADS];
    int64_t calls, ranges, out_of_order;
};

static void visit(void *context, const struct event *event) {
    struct seen *seen = context;
    *(event->kind == EVENT_RANGE ? &seen->ranges : &seen->calls) += 1;
    seen->out_of_order +=
        event->address != seen->by_thread[event->thread]++ || event->bytes != ~event->address;
}

static void *add_calls(void *thread) {
    for (uint64_t i = 0; i < EACH; i++)
        events_add(
            &(struct event){.kind = EVENT_CALL, .thread = *(uint32_t *)thread, .address = i, .bytes = ~i});
    return NULL;
}

TEST(each_threads_events_come_once_whole_and_in_order) {
    pthread_t threads[THREADS];
    uint32_t numbers[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) {
        numbers[i] = i;
        assert_int_equal(pthread_create(&threads[i], NULL, add_calls, &numbers[i]), 0);
    }
    struct seen seen = {0};
    for (uint32_t i = 0; i < THREADS; i++)
        while (pthread_tryjoin_np(threads[i], NULL) != 0)
            events_read(visit, &seen);
    events_read(visit, &seen);
    assert_int_equal(seen.calls, THREADS * EACH);
    assert_int_equal(seen.out_of_order, 0);
    assert_int_equal(events_take_dropped(), 0);
}

TEST(a_flood_of_ranges_is_counted_and_leaves_room_for_calls) {
    for (int i = 0; i < FLOOD; i++)
        events_add(&(struct event){.kind = EVENT_RANGE});
    add_calls(&(uint32_t){1});
    struct seen seen = {0};
    events_read(visit, &seen);
    assert_int_equal(seen.calls, EACH);
    assert_true(seen.ranges < FLOOD);
    assert_int_equal(seen.ranges + events_take_dropped(), FLOOD);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_threads_events_come_once_whole_and_in_order),
        cmocka_unit_test(a_flood_of_ranges_is_counted_and_leaves_room_for_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
