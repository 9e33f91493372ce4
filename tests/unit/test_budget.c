// The parts of a budget that need no CUDA: the draws and the plan.
#include "base/clock.h"
#include "collector/launch/budget/plan.h"
#include "collector/launch/budget/stratified_draw.h"
#include "support.h"

#include <unistd.h>

static void assert_near(double value, double expected, double tolerance) {
    if (value < expected * (1 - tolerance) || value > expected * (1 + tolerance))
        fail_msg("%g is not within %g of %g", value, tolerance, expected);
}

TEST(each_place_in_a_period_wins_its_share_even_when_the_period_is_that_of_the_draws) {
    enum { WEIGHT = 16, RUN = 4, PERIOD = WEIGHT * RUN, PERIODS = 60000 };
    struct stratum_position position = {0};
    int wins[PERIOD] = {0};
    int all = 0;
    for (uint64_t launch = 0; launch < (uint64_t)PERIOD * PERIODS; launch++) {
        position = stratified_draw_next(position, WEIGHT, RUN);
        wins[launch % PERIOD] += stratified_draw_weight(position, 7) == WEIGHT;
    }
    for (int place = 0; place < PERIOD; all += wins[place++])
        assert_near(wins[place] * WEIGHT, PERIODS, 0.07);
    assert_int_equal(all, RUN * PERIODS);
}

TEST(weights_that_react_to_each_win_still_add_up_to_the_launches) {
    enum { LAUNCHES = 1000000 };
    struct stratum_position position = {0};
    uint16_t weight = 10;
    double estimate = 0;
    for (int launch = 0; launch < LAUNCHES; launch++) {
        position = stratified_draw_next(position, weight, 4);
        estimate += stratified_draw_weight(position, 7);
        weight = stratified_draw_weight(position, 7) ? 100 : (uint16_t)(weight - (weight > 10));
    }
    assert_near(estimate, LAUNCHES, 0.001);
}

struct job {
    double launches_a_second, awaited; // the share of them that the GPU waits for
    int drain_on, drain_off;
};

struct outcome {
    double cost;     // as a share of the time
    double left_out; // launches
    double deepest_debt_ns;
};

// Runs the job for 30 s at 3 us a launch and 6 us a switch.
static struct outcome simulate(struct job job, double budget) {
    enum { ROUNDS = 300 };
    struct planner planner = {0};
    struct plan plan = planner_set_budget(&planner, budget);
    struct outcome outcome = {0};
    for (int at = 0; at < ROUNDS; at++) {
        bool is_on = at % (job.drain_on + job.drain_off) < job.drain_on;
        double launches = is_on ? job.launches_a_second * ROUND_NS / SECOND : 0;
        double exact = launches < plan.exact_launches ? launches : plan.exact_launches;
        double windows = (launches - exact) / plan.weight / plan.window_launches;
        double recorded = exact + windows * (plan.window_launches + 1);
        outcome.left_out += launches - recorded;
        outcome.cost += (recorded * 3000 + windows * 6000) / ((double)ROUNDS * ROUND_NS);
        if (-planner.credit_ns > outcome.deepest_debt_ns)
            outcome.deepest_debt_ns = -planner.credit_ns;
        plan =
            planner_next(&planner, &(struct usage){ROUND_NS, launches, recorded, windows, .records = recorded,
                                                   .awaited_records = recorded * job.awaited});
    }
    return outcome;
}

TEST(a_job_that_fits_is_recorded_exactly) {
    const struct job jobs[] = {{1400, 1, 1, 0}, {10000, 1, 2, 18}, {9000, 0.01, 1, 0}};
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        assert_true(simulate(jobs[i], 0.01).left_out == 0);
}

TEST(recording_and_the_standing_cost_together_keep_to_the_budget_and_use_it) {
    const struct job jobs[] = {{2000, 1, 1, 0}, {10000, 1, 1, 0}, {33000, 1, 3, 7}};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        double budget = i ? 0.05 : 0.01;
        double on = (double)jobs[i].drain_on / (jobs[i].drain_on + jobs[i].drain_off);
        struct outcome outcome = simulate(jobs[i], budget);
        assert_true(outcome.left_out > 0);
        assert_near(outcome.cost + jobs[i].launches_a_second * on * 3.15e-6, budget, 0.15);
    }
}

TEST(where_the_standing_cost_is_over_the_budget_recording_adds_at_most_the_budget) {
    assert_near(simulate((struct job){1000000, 1, 1, 0}, 0.01).cost, 0.01, 0.15);
    assert_near(simulate((struct job){200000, 1, 1, 0}, 0.001).cost, 0.001, 0.3);
}

TEST(the_start_of_a_flood_leaves_no_debt_that_starves_the_next_seconds) {
    for (int thousands = 100; thousands <= 400; thousands += 20) {
        struct outcome outcome = simulate((struct job){thousands * 1000.0, 1, 1, 0}, 0.05);
        assert_true(outcome.deepest_debt_ns < 0.05 * ROUND_NS);
    }
}

TEST(launches_whose_records_are_yet_to_come_are_no_cheaper) {
    struct planner planner = {0};
    uint32_t at_first = planner_set_budget(&planner, 0.01).exact_launches;
    struct usage round = {ROUND_NS / 10.0, 200, 200, .records = 10, .awaited_records = 10};
    assert_true(planner_next(&planner, &round).exact_launches <= at_first);
}

TEST(threads_that_launch_side_by_side_pay_the_standing_cost_side_by_side) {
    struct planner planner = {0};
    planner_set_budget(&planner, 0.01);
    for (int round = 0; round < 200; round++) // eight, each of which takes 12 us for a launch
        planner_next(&planner, &(struct usage){ROUND_NS, 8.0 * ROUND_NS / 12000, .timed_launches = 1,
                                               .launch_ns = 12000});
    assert_near(planner_fixed_cost(&planner), 900.0 / 12000, 0.05);
}

TEST(after_a_long_quiet_it_still_knows_what_a_short_launch_is) {
    struct planner planner = {0};
    planner_set_budget(&planner, 0.01);
    struct plan plan = planner_next(&planner, &(struct usage){ROUND_NS, 100, 100, .records = 100,
                                                              .gpu_ns = 100000, .ended_launches = 100});
    for (int round = 0; round < 1000; round++)
        plan = planner_next(&planner, &(struct usage){.ns = ROUND_NS});
    assert_true(plan.ns_a_draw > UINT64_C(1000) * plan.weight);
}

TEST(trials_find_a_price_far_from_the_assumed_one_though_the_job_pauses) {
    enum { PRICE_NS = 12000, RECORDED = 5 };
    struct price price = {0};
    assert_near(price_with(&price, 3000), 3000, 0.001);
    for (uint64_t trial = 0; trial < 5000; trial++) {
        int32_t noise_ns = (int32_t)(hash_mix(1, trial) % 200001) - 100000;
        int32_t pause_ns = trial % 100 == 99 ? 500000000 : 0;
        price_add(&price, (struct trial_result){RECORDED * PRICE_NS + noise_ns + pause_ns, RECORDED});
    }
    assert_near(price_with(&price, 3000), PRICE_NS, 0.06);
}

TEST(a_higher_measured_price_means_fewer_windows) {
    uint16_t weights[2];
    for (int is_measured = 0; is_measured < 2; is_measured++) {
        struct planner planner = {0};
        struct plan plan = planner_set_budget(&planner, 0.01);
        for (int round = 0; round < 200; round++) {
            for (int trial = 0; trial < 50 * is_measured; trial++)
                price_add(&planner.price, (struct trial_result){5 * 12000 + (trial % 2 ? 999 : -999), 5});
            double recorded = 20000.0 / plan.weight;
            plan = planner_next(&planner, &(struct usage){ROUND_NS, 20000, recorded, .records = recorded,
                                                          .awaited_records = recorded});
        }
        weights[is_measured] = plan.weight;
    }
    assert_near((double)weights[1] / weights[0], 4, 0.2);
}

TEST(a_trial_times_the_run_with_its_window_against_the_next) {
    struct trial trial;
    trial_begin(&trial, 8);
    for (int launch = 0; trial.left; launch++) {
        trial_count(&trial, launch < 3);
        if (launch < 3)
            usleep(20000);
    }
    struct trial_result result;
    assert_true(trials_take(&result));
    assert_int_equal(result.recorded, 3);
    assert_true(result.ns > 0);
    assert_false(trials_take(&result));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_place_in_a_period_wins_its_share_even_when_the_period_is_that_of_the_draws),
        cmocka_unit_test(weights_that_react_to_each_win_still_add_up_to_the_launches),
        cmocka_unit_test(a_job_that_fits_is_recorded_exactly),
        cmocka_unit_test(recording_and_the_standing_cost_together_keep_to_the_budget_and_use_it),
        cmocka_unit_test(where_the_standing_cost_is_over_the_budget_recording_adds_at_most_the_budget),
        cmocka_unit_test(the_start_of_a_flood_leaves_no_debt_that_starves_the_next_seconds),
        cmocka_unit_test(launches_whose_records_are_yet_to_come_are_no_cheaper),
        cmocka_unit_test(threads_that_launch_side_by_side_pay_the_standing_cost_side_by_side),
        cmocka_unit_test(after_a_long_quiet_it_still_knows_what_a_short_launch_is),
        cmocka_unit_test(trials_find_a_price_far_from_the_assumed_one_though_the_job_pauses),
        cmocka_unit_test(a_higher_measured_price_means_fewer_windows),
        cmocka_unit_test(a_trial_times_the_run_with_its_window_against_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
