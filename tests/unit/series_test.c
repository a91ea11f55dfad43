/* The series behind the charts. */
#include "delivery/monitor/charts.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static const struct series_shape shape = {1000, 10};
static const int64_t start_ms = 1800000000000;

static uint32_t published_at(const struct series *series, int64_t second)
{
    return series_at(series, start_ms + second * 1000).counts[COUNT_PUBLISHED];
}

static void counts_agree_with_a_model_through_gaps(void **state G_GNUC_UNUSED)
{
    g_autofree struct series *series = series_new(&shape);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint32_t model[4000] = {0};
    for (int second = 20; second < 3900;) {
        series_add(series, COUNT_PUBLISHED, 0, start_ms + (int64_t)second * 1000 + 999);
        model[second]++;
        for (int asked = second - 15; asked < second + 15; asked++)
            assert_int_equal(published_at(series, asked), asked > second - 10 ? model[asked] : 0);
        if (g_rand_boolean(random))
            second += g_rand_int_range(random, 1, g_rand_boolean(random) ? 3 : 25);
    }
}

static void a_step_back_of_the_clock_keeps_what_came_before(void **state G_GNUC_UNUSED)
{
    g_autofree struct series *series = series_new(&shape);
    for (int64_t second = 0; second < 10; second++)
        series_add(series, COUNT_PUBLISHED, 0, start_ms + second * 1000);
    series_add(series, COUNT_PUBLISHED, 0, start_ms + 6000);
    for (int second = -5; second < 12; second++)
        assert_int_equal(published_at(series, second), second >= 0 && second <= 6);
}

static void percentiles_are_within_an_eighth(void **state G_GNUC_UNUSED)
{
    static const int64_t percents[] = {50, 95, 99};
    for (int64_t unit_ms = 1; unit_ms < 2000000; unit_ms = unit_ms * 3 / 2 + 1) {
        g_autofree struct series *series = series_new(&shape);
        for (int64_t i = 1; i <= 100; i++)
            series_add(series, COUNT_COMPLETED, i * unit_ms, start_ms);
        series_add(series, COUNT_COMPLETED, 0, start_ms + 1000);
        struct point point = series_at(series, start_ms);
        for (enum percentile i = 0; i < PERCENTILES; i++) {
            int64_t exact_ms = percents[i] * unit_ms;
            assert_true(llabs(point_latency_ms(&point, i) - exact_ms) <= exact_ms / 8);
        }
    }
}

static void the_tenants_least_recently_active_lose_their_charts(void **state G_GNUC_UNUSED)
{
    struct charts *charts = charts_new();
    for (int i = 0; i < 30000; i++) {
        g_autofree char *tenant = g_strdup_printf("t%d", i);
        charts_add(charts, i % 5000 ? tenant : "regular", COUNT_PUBLISHED, 0, start_ms);
    }
    assert_null(charts_find(charts, "t1", CHART_DAY));
    assert_int_equal(published_at(charts_find(charts, "t20001", CHART_DAY), 0), 1);
    assert_int_equal(published_at(charts_find(charts, "regular", CHART_DAY), 0), 6);
    assert_int_equal(published_at(charts_find(charts, NULL, CHART_RECENT), 0), 30000);
    charts_free(charts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_agree_with_a_model_through_gaps),
        cmocka_unit_test(a_step_back_of_the_clock_keeps_what_came_before),
        cmocka_unit_test(percentiles_are_within_an_eighth),
        cmocka_unit_test(the_tenants_least_recently_active_lose_their_charts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
