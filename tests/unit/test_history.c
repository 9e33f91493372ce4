// Bounded histories, selections and flame trees: whatever detail they give up, the totals stay.
#include "stackmerge/history/downsample.h"
#include "stackmerge/history/history.h"
#include "stackmerge/view/flame.h"
#include "support.h"

#include <errno.h>

enum { SEEDS = 50, OPERATIONS = 200 };

static struct profile *from_seed(uint64_t seed) {
    struct profile *profile = profile_new(NULL);
    fill_randomly(profile, seed, OPERATIONS);
    return profile;
}

// One second of a process that never repeats a stack or a label, beside one heavy kernel.
static struct profile *novel_second(int second) {
    struct profile *profile = profile_new(NULL);
    uint32_t bucket = profile_bucket_at(profile, SOME_TIME_NS + 4 * BUCKET_NS * second, 0);
    for (int i = 0; i <= 20; i++) {
        char path[64] = "steady;heavy";
        if (i)
            (void)snprintf(path, sizeof path, "f%d;g%d;k", second, i);
        struct sample sample = {bucket, stack_from(profile, path),
                                profile_intern_labels(profile, &(struct label){"request", path}, 1),
                                .values = {[METRIC_GPU_TIME] = i ? i : 1000000, [METRIC_COUNT] = 1}};
        assert_int_equal(profile_add_sample(profile, &sample), 0);
    }
    return profile;
}

TEST(a_history_stays_bounded_and_exact_and_keeps_what_is_heavy) {
    enum { SIZE = 1000, BUCKETS = 64, SECONDS = 3000 };
    struct history history;
    assert_int_equal(history_init(&history, SIZE, BUCKETS), 0);
    for (int second = 0; second < SECONDS; second++) {
        struct profile *delta = novel_second(second);
        assert_int_equal(history_add(&history, delta, 0), 0);
        profile_free(delta);
        struct profile_sizes sizes = profile_sizes(history.profile);
        assert_true(sizes.samples <= SIZE && sizes.label_sets <= SIZE && sizes.stacks <= 2 * SIZE + 1);
        assert_true(sizes.buckets <= BUCKETS && sizes.string_bytes <= (size_t)100 * SIZE);
    }
    assert_int_equal(total_of(history.profile, METRIC_COUNT), 21 * SECONDS);
    assert_int_equal(total_of(history.profile, METRIC_GPU_TIME), (int64_t)1000210 * SECONDS);
    char *text = folded_text(history.profile, METRIC_COUNT, VIEW_ALL);
    assert_non_null(strstr(text, "steady;[GPU] heavy 3000\n"));
    assert_non_null(strstr(text, "[other];[GPU] other kernels"));
    free(text);
    history_free(&history);
}

TEST(a_history_keeps_the_sum_of_each_level_and_its_largest_holder) {
    enum { SIZE = 400, SECONDS = 600, LARGE = 1 << 30 };
    struct history history;
    assert_int_equal(history_init(&history, SIZE, 16), 0);
    for (int second = 0; second < SECONDS; second++) {
        struct profile *delta = novel_second(second);
        // Each small holder frees a second later, and the peak moves to the next.
        for (int holder = second - 1; holder <= second; holder++) {
            char name[32];
            (void)snprintf(name, sizeof name, "holder%d", holder);
            int64_t change = holder < 0 ? LARGE : holder == second ? 512 : -512;
            uint32_t stack =
                profile_push_frame(delta, ROOT_STACK, (struct frame){name, "", .kind = FRAME_CALL});
            struct sample sample = {profile_bucket_at(delta, SOME_TIME_NS + 4 * BUCKET_NS * second, 0), stack,
                                    .values[METRIC_LIVE] = change,
                                    .sparse = &(struct sparse_value){METRIC_PEAK, 0, change},
                                    .sparse_count = 1};
            assert_int_equal(profile_add_sample(delta, &sample), 0);
        }
        assert_int_equal(history_add(&history, delta, 0), 0);
        profile_free(delta);
        assert_true(profile_sizes(history.profile).samples <= SIZE);
    }
    char *text = folded_text(history.profile, METRIC_PEAK, VIEW_ALL);
    assert_non_null(strstr(text, "holder-1 1073741824\n"));
    free(text);
    int64_t sums[LEVELS_END] = {0};
    for (uint32_t id = 0; id < profile_sizes(history.profile).samples; id++)
        sample_add_values(profile_sample(history.profile, id), sums, LEVELS_END);
    assert_int_equal(sums[METRIC_PEAK], LARGE + 512);
    assert_int_equal(sums[METRIC_LIVE], LARGE + 512);
    history_free(&history);
}

// Each of 100 layers launches a kernel through 20 frames of plumbing.
static char *layers_in_history(uint32_t size) {
    struct profile *profile = profile_new(NULL);
    for (int layer = 0; layer < 100; layer++) {
        char name[64];
        (void)snprintf(name, sizeof name, "layers.%d.fc1 (Linear)", layer);
        uint32_t stack =
            profile_push_frame(profile, ROOT_STACK, (struct frame){name, "Model", .kind = FRAME_MODULE});
        for (int i = 0; i < 20; i++)
            stack = profile_push_frame(
                profile, stack, (struct frame){"c10::pass_on", "/lib/libc10.so", .kind = FRAME_NATIVE});
        stack = profile_push_frame(profile, stack, (struct frame){"gemm", "", .kind = FRAME_KERNEL});
        assert_int_equal(
            profile_add_sample(profile, &(struct sample){.stack = stack, .values[METRIC_COUNT] = 1}), 0);
    }
    struct history history;
    assert_int_equal(history_init(&history, size, 16), 0);
    assert_int_equal(history_add(&history, profile, 0), 0);
    char *text = folded_text(history.profile, METRIC_COUNT, VIEW_ALL);
    history_free(&history);
    profile_free(profile);
    return text;
}

TEST(a_history_gives_up_layers_plumbing_then_their_numbers_before_any_stack) {
    char *text = layers_in_history(2000);
    assert_non_null(strstr(text, "layers.99.fc1 (Linear);c10::pass_on;"));
    free(text);
    text = layers_in_history(400);
    assert_non_null(strstr(text, "layers.99.fc1 (Linear);[GPU] gemm 1\n"));
    free(text);
    assert_text(layers_in_history(100), "layers.*.fc1 (Linear);[GPU] gemm 100\n");
}

TEST(coarsening_to_fit_halves_the_buckets_no_more_than_it_must) {
    enum { BUCKETS = 64, FITTING = 16 };
    // Of the larger, it counts only some stacks.
    for (uint32_t stacks = 10; stacks <= 2000; stacks *= 200) {
        struct profile *profile = profile_new(NULL);
        for (uint32_t i = 0; i < stacks * BUCKETS; i++) {
            char path[32];
            (void)snprintf(path, sizeof path, "f%u;k", i % stacks);
            struct sample sample = {profile_bucket_at(profile, BUCKET_NS * (i / stacks), 0),
                                    stack_from(profile, path), .values[METRIC_COUNT] = 1};
            assert_int_equal(profile_add_sample(profile, &sample), 0);
        }
        struct coarsening_goal goal = {BUCKETS / 2, 2, stacks * FITTING * 3 / 2};
        assert_int_equal(profile_coarsen_to_fit(profile, goal, COARSEN_EVENLY), 0);
        assert_int_equal(profile_sizes(profile).samples, stacks * FITTING);
        assert_int_equal(total_of(profile, METRIC_COUNT), stacks * BUCKETS);
        profile_free(profile);
    }
}

static uint32_t one_failure_in; // of calloc's calls, unless that is 0

#ifndef __SANITIZE_ADDRESS__
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *failing_calloc(size_t count, size_t size) __asm__("calloc");

void *failing_calloc(size_t count, size_t size) {
    return one_failure_in && !random_below(one_failure_in) ? NULL : libc_calloc(count, size);
}
#define CALLOC_CAN_FAIL true
#else
#define CALLOC_CAN_FAIL false
#endif

TEST(coarsening_without_memory_loses_nothing_and_can_be_finished) {
    int half_done = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct profile *profile = from_seed(seed);
        struct profile *expected = from_seed(seed);
        assert_int_equal(profile_coarsen(expected, 2, COARSEN_EVENLY), 0);
        uint32_t before = profile_sizes(profile).buckets;
        one_failure_in = 5;
        int result = profile_coarsen(profile, 2, COARSEN_EVENLY);
        one_failure_in = 0;
        half_done += result == -ENOMEM && profile_sizes(profile).buckets < before;
        assert_int_equal(profile_coarsen(profile, 2, COARSEN_EVENLY), 0);
        assert_same_profile(profile, expected);
        profile_free(profile);
        profile_free(expected);
    }
    assert_true(half_done || !CALLOC_CAN_FAIL);
}

TEST(a_merge_that_would_overflow_adds_nothing) {
    struct profile *into = profile_new(NULL);
    struct profile *from = profile_new(NULL);
    add_kernel(into, "a", INT64_MAX - 5);
    add_kernel(from, "b", 1);
    add_kernel(from, "c", 10);
    assert_int_equal(profile_merge(into, from), -EOVERFLOW);
    assert_int_equal(total_of(into, METRIC_COUNT), 1);
    profile_free(into);
    profile_free(from);
}

TEST(a_reset_profile_records_as_a_new_one_does) {
    struct profile *used = from_seed(1);
    struct profile *fresh = from_seed(2);
    profile_reset(used);
    fill_randomly(used, 2, OPERATIONS);
    assert_same_profile(used, fresh);
    profile_free(used);
    profile_free(fresh);
}

TEST(parts_by_time_and_by_label_add_up_to_the_whole) {
    static const struct label low[] = {{"rank", "0"}, {"gpu", "one"}, {"rank", "1"}};
    static const struct label high[] = {{"rank", "2"}, {"rank", "4"}, {"rank", "3"}, {"gpu", "one"}};
    const int64_t cut_ns = SOME_TIME_NS + 16 * BUCKET_NS;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct profile *whole = from_seed(seed);
        int64_t expected = 0;
        for (uint32_t id = 0; id < profile_sizes(whole).samples; id++)
            if (profile_label_value(whole, profile_sample(whole, id)->labels, "gpu"))
                expected += profile_sample(whole, id)->values[METRIC_GPU_TIME];
        const struct selection parts[] = {{0, cut_ns - 1, low, COUNT_OF(low)},
                                          {0, cut_ns - 1, high, COUNT_OF(high)},
                                          {cut_ns, INT64_MAX, low, COUNT_OF(low)},
                                          {cut_ns, INT64_MAX, high, COUNT_OF(high)}};
        struct profile *sum = profile_new(NULL);
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            assert_int_equal(selection_copy(sum, whole, &parts[i], NULL), 0);
        assert_true(expected > 0);
        assert_int_equal(total_of(sum, METRIC_GPU_TIME), expected);
        profile_free(sum);
        profile_free(whole);
    }
}

TEST(no_child_in_a_flame_is_wider_than_its_parent_however_it_is_cut) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct profile *profile = from_seed(seed);
        add_kernel(profile, "a;b;c;d;e;f;g;h;i;j;k;l;m;leaf", 1 << 30);
        struct flame_shape shape = {"rank", "none", 8, 1 + (uint32_t)(seed * seed)};
        struct flame flame;
        assert_int_equal(flame_build(&flame, profile, &(struct selection){.to_ns = INT64_MAX}, &shape), 0);
        assert_true(flame.count <= 2 * (size_t)shape.max_nodes);
        int64_t *below = calloc(flame.count, sizeof *below);
        int64_t in_leaves = 0;
        bool has_deep_leaf = false;
        for (size_t i = flame.count - 1; i > 0; i--) {
            const struct flame_node *node = &flame.nodes[i];
            assert_true(node->parent < i && below[i] <= node->values[METRIC_GPU_TIME]);
            below[node->parent] += node->values[METRIC_GPU_TIME];
            in_leaves += below[i] ? 0 : node->values[METRIC_GPU_TIME];
            uint32_t depth = 0;
            for (size_t at = i; at; at = flame.nodes[at].parent)
                depth++;
            assert_true(depth <= shape.max_depth);
            has_deep_leaf = has_deep_leaf || strcmp(node->frame.name, "[GPU] leaf") == 0;
        }
        assert_int_equal(flame.nodes[0].values[METRIC_GPU_TIME], total_of(profile, METRIC_GPU_TIME));
        assert_int_equal(in_leaves, flame.nodes[0].values[METRIC_GPU_TIME]);
        assert_true(has_deep_leaf == (shape.max_nodes > shape.max_depth));
        free(below);
        flame_free(&flame);
        profile_free(profile);
    }
}

static void add_step(struct profile *profile, int64_t step, int stacks) {
    for (int i = 0; i < stacks; i++) {
        char path[32];
        (void)snprintf(path, sizeof path, "f%d;k", i);
        struct sample sample = {profile_bucket_at(profile, SOME_TIME_NS + step * BUCKET_NS, 0),
                                stack_from(profile, path), .values = {step + 1, 1}};
        assert_int_equal(profile_add_sample(profile, &sample), 0);
    }
}

TEST(a_saved_history_is_even_and_the_finer_the_fewer_its_stacks) {
    static const struct {
        int stacks, steps;
        uint32_t fewest, most;
    } cases[] = {{3, 3000, 250, 256}, {100, 1000, 55, 82}, {600, 200, 30, 32}, {3000, 40, 6, 11}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct profile *profile = profile_new(NULL);
        for (int step = 1; step <= cases[i].steps; step++) {
            add_step(profile, step, cases[i].stacks);
            if (step % 8 == 0)
                history_trim(profile);
        }
        uint32_t buckets = profile_sizes(profile).buckets - 1;
        assert_in_range(buckets, cases[i].fewest, cases[i].most);
        for (uint32_t id = 1; id <= buckets; id++)
            assert_true(profile_bucket(profile, id)->width_ns <= BUCKET_NS * 3 * cases[i].steps / buckets);
        assert_int_equal(total_of(profile, METRIC_COUNT), cases[i].stacks * cases[i].steps);
        profile_free(profile);
    }
}

static char *folded_part(const struct profile *profile, const struct selection *selection) {
    struct profile *part = profile_new(NULL);
    assert_int_equal(selection_copy(part, profile, selection, NULL), 0);
    char *text = folded_text(part, METRIC_GPU_TIME, VIEW_ALL);
    profile_free(part);
    return text;
}

TEST(an_outline_fits_and_is_exact_for_its_range) {
    enum { STEPS = 3000, STACKS = 4 };
    struct profile *profile = profile_new(NULL);
    for (int step = 0; step < STEPS; step++)
        add_step(profile, step, STACKS);
    random_seed(1);
    for (int round = 0; round < SEEDS; round++) {
        struct downsample_shape shape = {250 + random_below(4000),
                                         SOME_TIME_NS + BUCKET_NS * random_below(STEPS), 0, NULL};
        shape.to_ns = shape.from_ns + BUCKET_NS * (1 + random_below(STEPS));
        struct profile *outline = downsample_new(profile, &shape);
        assert_in_range(profile_sizes(outline).samples, shape.max_samples / 4, shape.max_samples);
        struct selection ranges[] = {{shape.from_ns, shape.to_ns - 1, NULL, 0}, {0, INT64_MAX, NULL, 0}};
        for (size_t i = 0; i < COUNT_OF(ranges); i++) {
            char *expected = folded_part(profile, &ranges[i]);
            assert_text(folded_part(outline, &ranges[i]), expected);
            free(expected);
        }
        profile_free(outline);
    }
    profile_free(profile);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_history_stays_bounded_and_exact_and_keeps_what_is_heavy),
        cmocka_unit_test(a_history_keeps_the_sum_of_each_level_and_its_largest_holder),
        cmocka_unit_test(a_history_gives_up_layers_plumbing_then_their_numbers_before_any_stack),
        cmocka_unit_test(coarsening_to_fit_halves_the_buckets_no_more_than_it_must),
        cmocka_unit_test(coarsening_without_memory_loses_nothing_and_can_be_finished),
        cmocka_unit_test(a_merge_that_would_overflow_adds_nothing),
        cmocka_unit_test(a_reset_profile_records_as_a_new_one_does),
        cmocka_unit_test(parts_by_time_and_by_label_add_up_to_the_whole),
        cmocka_unit_test(no_child_in_a_flame_is_wider_than_its_parent_however_it_is_cut),
        cmocka_unit_test(a_saved_history_is_even_and_the_finer_the_fewer_its_stacks),
        cmocka_unit_test(an_outline_fits_and_is_exact_for_its_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
