/*
 * Cron expressions, and when they occur. Pure, and safe on any thread.
 *
 * When the clocks change, an expression that names every hour follows real time. Any other
 * follows the wall clock: times that are skipped occur once, at the jump, and times that are
 * repeated occur only the first time.
 */
#pragma once

#include "core/answer.h"

#include <stdint.h>

enum cron_part {
    CRON_SECOND,
    CRON_MINUTE,
    CRON_HOUR,
    CRON_DAY,
    CRON_MONTH,
    CRON_WEEKDAY,
    CRON_PARTS
};

struct cron {
    uint64_t sets[CRON_PARTS]; /* a bit for each value; day 0 is a month's last, weekday 0 Sunday */
    bool either_day;           /* the day or the weekday must fit, and not both */
};

/* Fails with a 422 for the field "cron", giving the position, also if it would never occur. */
bool cron_parse(const char *text, struct cron *cron, struct problem *problem);

/* The first occurrence after `after_ms`, or NEVER. */
int64_t cron_next(const struct cron *cron, GTimeZone *zone, int64_t after_ms);

/* The last occurrence up to and including `until_ms`, given an earlier or equal one. */
int64_t cron_latest(const struct cron *cron, GTimeZone *zone, int64_t known_ms, int64_t until_ms);
