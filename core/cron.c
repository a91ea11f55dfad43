/* Times here are in seconds. A "local" one is a wall clock's reading, counted as if it were UTC. */
#include "core/cron.h"

#include "core/clock.h"

#include <time.h>

enum { MINUTE_S = 60, HOUR_S = 60 * MINUTE_S, DAY_S = 24 * HOUR_S };

/* The rarest date, 29 February on a given weekday, comes at least every 40 years. */
#define HORIZON_S (INT64_C(41) * 366 * DAY_S)

#define EVERY_HOUR ((UINT64_C(1) << 24) - 1)

static bool has(const struct cron *cron, enum cron_part part, int value)
{
    return cron->sets[part] >> value & 1;
}

static bool date_fits(const struct cron *cron, const struct tm *date)
{
    bool last = date->tm_mday == g_date_get_days_in_month((GDateMonth)(date->tm_mon + 1),
                                                          (GDateYear)(date->tm_year + 1900));
    bool day = has(cron, CRON_DAY, date->tm_mday) || (last && has(cron, CRON_DAY, 0));
    bool weekday = has(cron, CRON_WEEKDAY, date->tm_wday);
    return has(cron, CRON_MONTH, date->tm_mon + 1) &&
           (cron->either_day ? day || weekday : day && weekday);
}

/* The first local time from `local` on that fits, or NEVER. */
static int64_t first_fit(const struct cron *cron, int64_t local)
{
    for (int64_t end = local + HORIZON_S; local < end;) {
        struct tm reading;
        gmtime_r(&(time_t){local}, &reading);
        int misfit_s = !date_fits(cron, &reading)               ? DAY_S
                       : !has(cron, CRON_HOUR, reading.tm_hour) ? HOUR_S
                       : !has(cron, CRON_MINUTE, reading.tm_min)
                           ? MINUTE_S
                           : !has(cron, CRON_SECOND, reading.tm_sec);
        if (!misfit_s)
            return local;
        local = (local / misfit_s + 1) * misfit_s;
    }
    return NEVER;
}

/* Numbers the stretches between a zone's changes, in order. */
static int period_at(GTimeZone *zone, int64_t time)
{
    return g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, time);
}

/* The first change after `low`, given that there is one by `high`. */
static int64_t first_change(GTimeZone *zone, int64_t low, int64_t high)
{
    int period = period_at(zone, low);
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(period_at(zone, middle) == period ? &low : &high) = middle;
    }
    return high;
}

/* Whether the clock read `local` already before this period began. */
static bool is_repeat(GTimeZone *zone, int period, int64_t local)
{
    return period > 0 && period_at(zone, local - g_time_zone_get_offset(zone, period - 1)) < period;
}

int64_t cron_next(const struct cron *cron, GTimeZone *zone, int64_t after_ms)
{
    bool by_wall_clock = cron->sets[CRON_HOUR] != EVERY_HOUR;
    /* A jump at the very next second must be seen from the period before it. */
    int64_t seen_from = after_ms / SECOND_MS;
    for (int64_t from = seen_from + 1;; seen_from = from) {
        int period = period_at(zone, seen_from);
        int offset = g_time_zone_get_offset(zone, period);
        int64_t local = first_fit(cron, from + offset);
        if (local == NEVER)
            return NEVER;

        int64_t time = local - offset;
        if (period_at(zone, time) != period) {
            from = first_change(zone, seen_from, time);
            if (by_wall_clock && local < from + g_time_zone_get_offset(zone, period_at(zone, from)))
                return from * SECOND_MS;
        } else if (by_wall_clock && is_repeat(zone, period, local)) {
            from = time + 1;
        } else {
            return time * SECOND_MS;
        }
    }
}

int64_t cron_latest(const struct cron *cron, GTimeZone *zone, int64_t known_ms, int64_t until_ms)
{
    /* By halves, since there may be millions between. None lies after `high_ms` and in range. */
    for (int64_t high_ms = until_ms; known_ms < high_ms;) {
        int64_t middle_ms = known_ms + (high_ms - known_ms) / 2;
        int64_t next_ms = cron_next(cron, zone, middle_ms);
        if (next_ms <= high_ms)
            known_ms = next_ms;
        else
            high_ms = middle_ms;
    }
    return known_ms;
}
