/* How long a retry waits: the backoff, and what Retry-After asks for. */
#include "core/clock.h"
#include "core/crypto.h"
#include "delivery/lifecycle.h"
#include "delivery/transport/exchange.h"
#include "tests/unit/check.h"

#define ALMOST_ONE 0.9999999999
#define NEW_YEAR_2030_MS INT64_C(1893456000000)

static const struct retry usual = {.initial_ms = SECOND_MS, .factor = 3, .max_delay_ms = HOUR_MS};

static void each_delay_is_between_half_and_all_of_its_step(void **state G_GNUC_UNUSED)
{
    int64_t step_ms = SECOND_MS;
    for (int failures = 1; failures <= 1000; failures++, step_ms = MIN(step_ms * 3, HOUR_MS)) {
        assert_int_equal(retry_delay_ms(&usual, failures, 0), step_ms / 2);
        assert_int_equal(retry_delay_ms(&usual, failures, ALMOST_ONE), step_ms);
    }
}

static void the_most_extreme_settings_stay_positive_and_capped(void **state G_GNUC_UNUSED)
{
    const struct retry least = {.initial_ms = 1, .factor = 1, .max_delay_ms = 1};
    const struct retry most = {.initial_ms = DAY_MS, .factor = 100, .max_delay_ms = 7 * DAY_MS};
    for (int failures = 1; failures <= 100000; failures++) {
        assert_int_equal(retry_delay_ms(&least, failures, 0), 1);
        assert_in_range(retry_delay_ms(&most, failures, ALMOST_ONE), DAY_MS, 7 * DAY_MS);
    }
}

/* It uses the gateway's own source of jitter. The bounds are nine standard deviations out. */
static void a_wave_of_failures_is_spread_evenly(void **state G_GNUC_UNUSED)
{
    enum { FAILURES = 5000, SLICES = 10 };
    int counts[SLICES] = {0};
    for (int i = 0; i < FAILURES; i++) {
        int64_t past_half_ms = retry_delay_ms(&usual, 20, random_fraction()) - HOUR_MS / 2;
        assert_in_range(past_half_ms, 0, HOUR_MS / 2);
        counts[past_half_ms * SLICES / (HOUR_MS / 2 + 1)]++;
    }
    for (int slice = 0; slice < SLICES; slice++)
        assert_in_range(counts[slice], 300, 700);
}

static void retry_after_is_seconds_or_a_date_up_to_an_hour(void **state G_GNUC_UNUSED)
{
    assert_int_equal(retry_after_parse("3", NEW_YEAR_2030_MS), 3000);
    assert_int_equal(retry_after_parse("9223372036854775807", NEW_YEAR_2030_MS), HOUR_MS);
    assert_int_equal(retry_after_parse("Tue, 01 Jan 2030 00:00:09 GMT", NEW_YEAR_2030_MS), 9000);
    assert_int_equal(retry_after_parse("Tuesday, 01-Jan-30 00:00:09 GMT", NEW_YEAR_2030_MS), 9000);
    assert_int_equal(retry_after_parse("Tue Jan  1 00:00:09 2030", NEW_YEAR_2030_MS), 9000);
    assert_int_equal(retry_after_parse("Fri, 31 Dec 9999 23:59:59 GMT", NEW_YEAR_2030_MS), HOUR_MS);
}

static void any_other_retry_after_asks_for_nothing(void **state G_GNUC_UNUSED)
{
    const char *const values[] = {
        "", "0", "0.4", "-1", "3s", "soon", "99999999999999999999", "Mon, 31 Dec 2029 23:59:59 GMT",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        assert_int_equal(retry_after_parse(values[i], NEW_YEAR_2030_MS), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_delay_is_between_half_and_all_of_its_step),
        cmocka_unit_test(the_most_extreme_settings_stay_positive_and_capped),
        cmocka_unit_test(a_wave_of_failures_is_spread_evenly),
        cmocka_unit_test(retry_after_is_seconds_or_a_date_up_to_an_hour),
        cmocka_unit_test(any_other_retry_after_asks_for_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
