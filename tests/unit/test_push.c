// Reading a target, and the receiving end. tests/scenarios/test_push.py has the pusher itself.
#include "base/clock.h"
#include "base/gzip.h"
#include "base/memory_stream.h"
#include "exporters/profile_json/profile_json.h"
#include "exporters/push/target.h"
#include "exporters/receive/store.h"
#include "support.h"

#include <errno.h>

TEST(a_url_gets_the_route_and_is_shown_without_secrets) {
    static const struct {
        const char *given, *url, *shown;
        bool is_local;
    } cases[] = {
        {"http://127.0.0.1:4242", "http://127.0.0.1:4242/v1/deltas", "http://127.0.0.1:4242", true},
        {"HTTPS://a:p@ss@127.example/x/?k=v", "HTTPS://a:p@ss@127.example/x/v1/deltas?k=v",
         "HTTPS://127.example/x/", false},
        {"http://[::1]:1/v1/deltas/", "http://[::1]:1/v1/deltas", "http://[::1]:1/v1/deltas/", true},
        {"unix:///a b", "http://localhost/v1/deltas", "unix:/a b", true},
    };
    struct push_target target;
    struct error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(push_target_read(&target, cases[i].given, NULL, NULL, &error), 0);
        assert_string_equal(target.url, cases[i].url);
        assert_string_equal(target.shown, cases[i].shown);
        assert_true(target.is_local == cases[i].is_local && target.period_ns == SECOND);
    }
    const char *const bad[] = {"",          "host:1",           "file:///etc",  "http://",
                               "http://a@", "http://a\r\nX: y", "unix:relative"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(push_target_read(&target, bad[i], NULL, NULL, &error), -EINVAL);
    assert_int_equal(push_target_read(&target, "http://a", NULL, "token\r\nX: y", &error), -EINVAL);
}

TEST(gzip_unpacks_up_to_its_limit_and_no_further) {
    enum { SIZE = 1 << 17 };
    static char plain[SIZE] = "text";
    struct bytes packed;
    struct bytes unpacked;
    struct error error;
    assert_int_equal(gzip_pack(plain, SIZE, &packed), 0);
    assert_int_equal(gzip_unpack(packed.data, packed.size, SIZE, &unpacked, &error), 0);
    assert_true(unpacked.size == SIZE && memcmp(unpacked.data, plain, SIZE) == 0);
    free(unpacked.data);
    assert_int_equal(gzip_unpack(packed.data, packed.size, SIZE - 1, &unpacked, &error), -EFBIG);
    for (size_t size = 0; size < packed.size; size++)
        assert_int_equal(gzip_unpack(packed.data, size, SIZE, &unpacked, &error), -EINVAL);
    free(packed.data);
}

// Returns whether it was added.
static bool post(struct store *store, int sender, int64_t sequence) {
    struct profile *profile = profile_new(NULL);
    add_kernel(profile, "k", 1);
    struct delta_id id = {.sequence = sequence};
    (void)snprintf(id.sender, sizeof id.sender, "%d", sender);
    struct memory_stream body;
    assert_int_equal(memory_stream_begin(&body), 0);
    assert_int_equal(memory_stream_finish(&body, profile_json_write_delta(body.out, profile, &id)), 0);
    profile_free(profile);
    struct error error;
    assert_int_equal(store_add(store, body.data, body.size, 0, &profile, &error), 0);
    free(body.data);
    bool added = profile != NULL;
    profile_free(profile);
    return added;
}

TEST(repeats_are_dropped_while_other_senders_come_and_go) {
    enum { OTHERS = 70000, EVERY = 20000 };
    struct store store;
    assert_int_equal(store_init(&store, 1000), 0);
    assert_true(post(&store, 0, 1) && post(&store, 0, 3) && !post(&store, 0, 2));
    for (int other = 1; other <= OTHERS; other++) {
        assert_true(post(&store, other, 1));
        if (other % EVERY == 0)
            assert_false(post(&store, 0, 3));
    }
    assert_int_equal(total_of(store.history.profile, METRIC_COUNT), 2 + OTHERS);
    assert_true(store.senders.count + store.older_senders.count < OTHERS);
    store_free(&store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_url_gets_the_route_and_is_shown_without_secrets),
        cmocka_unit_test(gzip_unpacks_up_to_its_limit_and_no_further),
        cmocka_unit_test(repeats_are_dropped_while_other_senders_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
