#include "core/zone.h"
#include "delivery/origins/schedule.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static int64_t at(const char *text)
{
    int64_t time_ms = 0;
    assert_true(time_parse(text, &time_ms));
    return time_ms;
}

static struct cron parsed(const char *text)
{
    struct cron cron;
    struct problem problem;
    if (!cron_parse(text, &cron, &problem))
        fail_msg("%s: %s", text, problem.detail);
    return cron;
}

static void assert_time(int64_t actual_ms, const char *expected)
{
    char first[TIME_TEXT_SIZE], second[TIME_TEXT_SIZE];
    assert_string_equal(time_format(actual_ms, first), time_format(at(expected), second));
}

/* `times` is where to start, and then the occurrences that follow, with spaces between. */
static void assert_occurs(const char *expression, const char *zone_name, const char *times)
{
    struct cron cron = parsed(expression);
    g_autoptr(GTimeZone) zone = zone_load(zone_name);
    g_auto(GStrv) each = g_strsplit(times, " ", 0);
    assert_non_null(zone);
    for (size_t i = 1; each[i]; i++) {
        assert_time(cron_next(&cron, zone, at(each[i - 1])), each[i]);
        assert_time(cron_next(&cron, zone, at(each[i]) - 1), each[i]);
    }
}

static void spellings_of_one_schedule_are_equal(void **state G_GNUC_UNUSED)
{
    static const char *const pairs[][2] = {
        {"@Daily", "0 0 0 * * *"},
        {"@weekly", "0 0 * * 7"},
        {"  05   09 ? jan-Mar monday-FRI ", "5 9 * 1,2,3 1-5"},
        {"*/20 10/5 * * *", "0,20,40 10,15,20 * * *"},
        {"1-10/4 * * Sept sat-sun", "1,5,9 * * 9 0,6"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        struct cron first = parsed(pairs[i][0]), second = parsed(pairs[i][1]);
        assert_memory_equal(first.sets, second.sets, sizeof first.sets);
        assert_int_equal(first.either_day, second.either_day);
    }
}

static void a_fault_is_given_with_its_position(void **state G_GNUC_UNUSED)
{
    static const char *const faults[][2] = {
        {"60 * * * *", "character 1: the minute must be 0 to 59"},
        {"60 * * * * *", "character 1: the second"},
        {"0 1,24 * * *", "character 5: the hour"},
        {"0 0 0 * *", "character 5: the day of the month"},
        {"0 0 * JUNK *", "character 7: the month"},
        {"0 0 * * mo", "character 9: the day of the week"},
        {"0 0 * * 5#2", "character 10: the day of the week cannot go on"},
        {"0 22-2 * * *", "character 3: this range runs backwards"},
        {"0 1- * * *", "character 5: the hour"},
        {"0, * * * *", "character 3: the minute"},
        {"*/0 * * * *", "character 3: a step"},
        {"*/90 * * * *", "character 3: a step of the minute must be 1 to 60"},
        {"99999999999999999999999 * * * *", "character 1: the minute"},
        {"0 12 * * ? *", "character 10: the month"},
        {"é * * *", "character 8: there are too few"},
        {"* * * * * * 2030", "character 13: there are too many"},
        {"@reboot", "character 1: the shorthands"},
        {"0 0 30 2 *", "character 5: this never occurs"},
        {"0 0 31 4,6,9,11 *", "never occurs"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        struct problem problem = {0};
        assert_false(cron_parse(faults[i][0], &(struct cron){0}, &problem));
        if (!strstr(problem.detail, faults[i][1]))
            fail_msg("%s: %s", faults[i][0], problem.detail);
    }
}

static void days_follow_the_calendar(void **state G_GNUC_UNUSED)
{
    assert_occurs("0 0 L * *", "UTC",
                  "2028-01-01T00:00:00Z 2028-01-31T00:00:00Z 2028-02-29T00:00:00Z");
    assert_occurs("0 0 29 2 *", "UTC", "2096-03-01T00:00:00Z 2104-02-29T00:00:00Z");
    assert_occurs("0 0 29 2 */7", "UTC", "2088-03-01T00:00:00Z 2128-02-29T00:00:00Z");
    assert_occurs("0 0 13 * FRI", "UTC",
                  "2027-01-02T00:00:00Z 2027-01-08T00:00:00Z 2027-01-13T00:00:00Z");
    assert_occurs("0 9 * * MON", "Asia/Kathmandu", "2027-01-02T00:00:00Z 2027-01-04T03:15:00Z");
}

static void skipped_times_occur_once_at_the_jump(void **state G_GNUC_UNUSED)
{
    assert_occurs("30 2 * * *", "America/New_York",
                  "2024-03-09T02:30:00-05:00 2024-03-10T03:00:00-04:00 2024-03-11T02:30:00-04:00");
    assert_occurs("0,30 2,3 * * *", "Europe/Berlin",
                  "2024-03-31T00:00:00+01:00 2024-03-31T03:00:00+02:00 2024-03-31T03:30:00+02:00");
    assert_occurs("15 2 * * *", "Australia/Lord_Howe",
                  "2024-10-05T02:15:00+10:30 2024-10-06T02:30:00+11:00 2024-10-07T02:15:00+11:00");
    assert_occurs("@daily", "America/Santiago",
                  "2024-09-07T00:00:00-04:00 2024-09-08T01:00:00-03:00 2024-09-09T00:00:00-03:00");
    /* Samoa left out a whole day. */
    assert_occurs("0 9 * * *", "Pacific/Apia",
                  "2011-12-29T09:00:00-10:00 2011-12-31T00:00:00+14:00 2011-12-31T09:00:00+14:00");
}

static void repeated_times_occur_the_first_time(void **state G_GNUC_UNUSED)
{
    assert_occurs("30 1 * * *", "America/New_York",
                  "2024-11-03T00:00:00-04:00 2024-11-03T01:30:00-04:00 2024-11-04T01:30:00-05:00");
    assert_occurs("30 1 * * *", "America/New_York",
                  "2024-11-03T01:10:00-05:00 2024-11-04T01:30:00-05:00");
    assert_occurs("0 1,2 * * *", "Europe/Dublin",
                  "2024-10-27T00:00:00+01:00 2024-10-27T01:00:00+01:00 2024-10-27T02:00:00Z");
    assert_occurs("45 1 * * *", "Australia/Lord_Howe",
                  "2024-04-07T01:00:00+11:00 2024-04-07T01:45:00+11:00 2024-04-08T01:45:00+10:30");
}

static void every_hour_follows_real_time(void **state G_GNUC_UNUSED)
{
    assert_occurs("30 * * * *", "Europe/Berlin",
                  "2024-03-31T01:30:00+01:00 2024-03-31T03:30:00+02:00");
    assert_occurs("0,30 * * * *", "Europe/Berlin",
                  "2024-10-27T02:00:00+02:00 2024-10-27T02:30:00+02:00 2024-10-27T02:00:00+01:00 "
                  "2024-10-27T02:30:00+01:00 2024-10-27T03:00:00+01:00");
}

/* The rule stated another way: occur when the clock's highest reading so far passes the time. */
static void a_daily_time_occurs_once_a_day_in_any_zone(void **state G_GNUC_UNUSED)
{
    static const char *const names[] = {
        "America/New_York",    "America/Havana",   "America/Nuuk",
        "Europe/Dublin",       "Africa/Cairo",     "Africa/Casablanca",
        "Australia/Lord_Howe", "Antarctica/Troll", "Pacific/Chatham",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names) * 4; i++) {
        g_autoptr(GTimeZone) zone = zone_load(names[i / 4]);
        int hour = (23 + (int)(i % 4)) % 24;
        g_autofree char *expression = g_strdup_printf("30 %d * * *", hour);
        struct cron cron = parsed(expression);
        int64_t last_ms = at("2025-01-01T00:00:00Z"), day = 0;
        for (int64_t now_ms = last_ms, end_ms = now_ms + 365 * DAY_MS; now_ms < end_ms;
             now_ms += 15 * MINUTE_MS) {
            int period = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, now_ms / SECOND_MS);
            int64_t reading_ms = now_ms + g_time_zone_get_offset(zone, period) * SECOND_MS;
            int64_t passed = (reading_ms - hour * HOUR_MS - 30 * MINUTE_MS) / DAY_MS;
            if (day && passed > day) {
                assert_int_equal(cron_next(&cron, zone, last_ms), now_ms);
                last_ms = now_ms;
            }
            day = MAX(day, passed);
        }
    }
}

static void only_names_from_tzdata_are_zones(void **state G_GNUC_UNUSED)
{
    static const char *const others[] = {
        "",          "Europe",   "Europe/", "Mars/Olympus",  "+02:00",    "UTC+2",
        "localtime", "zone.tab", "/UTC",    "Europe/../UTC", "right/UTC",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        assert_null(zone_load(others[i]));
    g_autofree char *name = zone_find("america/argentina/BUENOS_aires");
    assert_string_equal(name, "America/Argentina/Buenos_Aires");
}

/* How many are published by `now`, of a schedule that has been due since 2027 began. */
static int catch_up(const char *expression, enum catch_up rule, const char *now, const char *first)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    struct schedule schedule = {.catch_up = rule, .cron = parsed(expression), .zone = zone};
    schedule.next_ms = at("2027-01-01T00:00:00Z");
    int count = 0;
    for (int64_t due_ms; (due_ms = schedule_advance(&schedule, at(now)));)
        if (count++ == 0)
            assert_time(due_ms, first);
    assert_int_equal(schedule.next_ms, cron_next(&schedule.cron, zone, at(now)));
    return count;
}

static void missed_occurrences_follow_the_rule(void **state G_GNUC_UNUSED)
{
    const char *start = "2027-01-01T00:00:00Z", *later = "2027-01-01T05:30:00Z";
    for (enum catch_up rule = CATCH_UP_LATEST; rule <= CATCH_UP_NONE; rule++)
        assert_int_equal(catch_up("* * * * * *", rule, "2027-01-01T00:00:59.9Z", start), 60);

    assert_int_equal(catch_up("@hourly", CATCH_UP_LATEST, later, "2027-01-01T05:00:00Z"), 1);
    assert_int_equal(catch_up("@hourly", CATCH_UP_ALL, later, start), 6);
    assert_int_equal(catch_up("@hourly", CATCH_UP_NONE, later, NULL), 0);
    assert_int_equal(catch_up("0,30 * * * *", CATCH_UP_NONE, later, later), 1);

    const char *years = "2037-06-20T12:00:00Z";
    assert_int_equal(catch_up("* * * * * *", CATCH_UP_LATEST, years, years), 1);
    assert_int_equal(catch_up("@daily", CATCH_UP_ALL, years, "2037-06-14T00:00:00Z"), 7);
    assert_int_equal(catch_up("@monthly", CATCH_UP_ALL, years, "2037-06-01T00:00:00Z"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_of_one_schedule_are_equal),
        cmocka_unit_test(a_fault_is_given_with_its_position),
        cmocka_unit_test(days_follow_the_calendar),
        cmocka_unit_test(skipped_times_occur_once_at_the_jump),
        cmocka_unit_test(repeated_times_occur_the_first_time),
        cmocka_unit_test(every_hour_follows_real_time),
        cmocka_unit_test(a_daily_time_occurs_once_a_day_in_any_zone),
        cmocka_unit_test(only_names_from_tzdata_are_zones),
        cmocka_unit_test(missed_occurrences_follow_the_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
