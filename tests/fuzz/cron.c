/* The input is a line each for an expression, a time zone and a time. */
#include "core/cron.h"
#include "core/zone.h"
#include "tests/fuzz/fuzz.h"

static void check_occurrences(const struct cron *cron, GTimeZone *zone, int64_t after_ms)
{
    int64_t first_ms = cron_next(cron, zone, after_ms);
    g_assert_cmpint(first_ms, >, after_ms);
    g_assert_cmpint(first_ms, !=, NEVER);
    g_assert_cmpint(first_ms % SECOND_MS, ==, 0);

    /* Nothing was stepped over, wherever the search starts. */
    g_assert_cmpint(cron_next(cron, zone, after_ms + (first_ms - after_ms) / 2), ==, first_ms);
    g_assert_cmpint(cron_next(cron, zone, first_ms - 1), ==, first_ms);

    int64_t second_ms = cron_next(cron, zone, first_ms);
    g_assert_cmpint(second_ms, >, first_ms);
    g_assert_cmpint(cron_latest(cron, zone, first_ms, second_ms), ==, second_ms);
}

void fuzz_cron(struct span input)
{
    g_autofree char *expression = take_text(&input);
    g_autofree char *zone_name = take_text(&input);
    g_autofree char *time = take_text(&input);
    struct cron cron;
    struct problem problem = {0};
    if (!cron_parse(expression, &cron, &problem)) {
        assert_refusal(&problem);
        return;
    }
    g_autoptr(GTimeZone) zone = zone_load(zone_name);
    if (!zone)
        zone = g_time_zone_new_utc();
    int64_t after_ms = 0;
    if (!time_parse(time, &after_ms) || after_ms > 2 * NOW_MS)
        after_ms = NOW_MS;
    check_occurrences(&cron, zone, after_ms);
}
