/* The window, the breaker and the pace. */
#include "core/clock.h"
#include "delivery/flow.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const struct retry usual = {SECOND_MS, 3, HOUR_MS, .max_age_ms = 3 * DAY_MS};

static void succeed_for_a_round(struct window *window, unsigned limit, bool pressed)
{
    for (unsigned left = window->size; left > 0; left--)
        window_on_success(window, limit, pressed);
}

static void window_doubles_each_round_up_to_its_limit(void **state G_GNUC_UNUSED)
{
    struct window window = window_initial();
    const unsigned sizes[] = {4, 8, 16, 32, 50, 50};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        assert_int_equal(window.size, sizes[i]);
        succeed_for_a_round(&window, 50, true);
    }
}

static void window_does_not_grow_unless_work_waits(void **state G_GNUC_UNUSED)
{
    struct window window = window_initial();
    for (int round = 0; round < 100; round++)
        succeed_for_a_round(&window, 256, false);
    assert_int_equal(window.size, WINDOW_START);
}

static void one_bad_moment_halves_the_window_once_and_then_it_creeps(void **state G_GNUC_UNUSED)
{
    struct window window = window_initial();
    window.size = 128;
    unsigned cuts_at_start = window.cuts;
    for (int request = 0; request < 128; request++)
        window_on_congestion(&window, cuts_at_start);
    assert_int_equal(window.size, 64);

    succeed_for_a_round(&window, 256, true);
    assert_int_equal(window.size, 72);
}

static void window_never_closes(void **state G_GNUC_UNUSED)
{
    struct window window = window_initial();
    for (int cut = 0; cut < 40; cut++)
        window_on_congestion(&window, window.cuts);
    assert_int_equal(window.size, 1);
    for (int round = 0; round < 8; round++)
        succeed_for_a_round(&window, 256, true);
    assert_int_equal(window.size, 2);
}

static void be_silent(struct breaker *breaker, int times, int64_t now_ms)
{
    while (times-- > 0)
        breaker_on_silence(breaker, false, &usual, now_ms, 0);
}

static void breaker_opens_only_on_an_unbroken_streak(void **state G_GNUC_UNUSED)
{
    struct breaker breaker = {0};
    be_silent(&breaker, BREAKER_STREAK - 1, 0);
    breaker_on_answer(&breaker);
    be_silent(&breaker, BREAKER_STREAK - 1, 0);
    assert_false(breaker_is_open(&breaker));

    be_silent(&breaker, 1, 0);
    assert_true(breaker_is_open(&breaker));
    breaker_on_answer(&breaker);
    assert_false(breaker_is_open(&breaker));
    assert_int_equal(breaker.probe_ms, 0);
}

static void stragglers_do_not_put_off_the_probe(void **state G_GNUC_UNUSED)
{
    struct breaker breaker = {0};
    be_silent(&breaker, BREAKER_STREAK, 0);
    be_silent(&breaker, 200, 400);
    assert_int_equal(breaker.probe_ms, 500);
}

static void probes_slow_down_to_between_half_a_minute_and_one(void **state G_GNUC_UNUSED)
{
    for (unsigned setbacks = 1; setbacks < 10000; setbacks++) {
        int64_t step_ms = setbacks <= 6 ? SECOND_MS << (setbacks - 1) : MINUTE_MS;
        assert_int_equal(lane_backoff_ms(&usual, setbacks, 0), step_ms / 2);
        assert_int_equal(lane_backoff_ms(&usual, setbacks, 0.999999), step_ms);
    }
    const struct retry patient = {DAY_MS, 100, 7 * DAY_MS, .max_age_ms = 90 * DAY_MS};
    assert_in_range(lane_backoff_ms(&patient, 1, 0.999999), 1, MINUTE_MS);
}

/* How many uses an eager sender makes, waking on whole milliseconds as timers do. */
static int64_t count_uses(struct pace *pace, struct rate rate, int64_t slack_ms, int64_t from_ms,
                          int64_t until_ms)
{
    int64_t uses = 0;
    for (int64_t now_ms = from_ms; now_ms < until_ms;) {
        int64_t wait_ms = pace_wait_ms(pace, slack_ms, now_ms * 1000);
        now_ms += wait_ms;
        if (wait_ms == 0) {
            pace_spend(pace, rate, 1, now_ms * 1000);
            uses++;
        }
    }
    return uses;
}

static void pace_holds_slow_and_fast_rates(void **state G_GNUC_UNUSED)
{
    const struct rate slow = {.count = 30, .period_ms = MINUTE_MS};
    const struct rate fast = {.count = 7000, .period_ms = SECOND_MS};
    assert_int_equal(count_uses(&(struct pace){0}, slow, 0, 0, HOUR_MS), 1800);
    assert_in_range(count_uses(&(struct pace){0}, fast, 4, 0, 10 * SECOND_MS), 70000, 70030);
}

static void idle_time_saves_up_no_more_than_the_slack(void **state G_GNUC_UNUSED)
{
    const struct rate rate = {.count = 10, .period_ms = SECOND_MS};
    struct pace pace = {0};
    assert_int_equal(count_uses(&pace, rate, 0, DAY_MS, DAY_MS + 1), 1);
    assert_int_equal(count_uses(&pace, rate, 900, 2 * DAY_MS, 2 * DAY_MS + 1), 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(window_doubles_each_round_up_to_its_limit),
        cmocka_unit_test(window_does_not_grow_unless_work_waits),
        cmocka_unit_test(one_bad_moment_halves_the_window_once_and_then_it_creeps),
        cmocka_unit_test(window_never_closes),
        cmocka_unit_test(breaker_opens_only_on_an_unbroken_streak),
        cmocka_unit_test(stragglers_do_not_put_off_the_probe),
        cmocka_unit_test(probes_slow_down_to_between_half_a_minute_and_one),
        cmocka_unit_test(pace_holds_slow_and_fast_rates),
        cmocka_unit_test(idle_time_saves_up_no_more_than_the_slack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
