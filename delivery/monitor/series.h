/* What happened lately, in steps of time, for charts. Pure: time is an argument. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum count { COUNT_PUBLISHED, COUNT_COMPLETED, COUNT_FAILED, COUNT_FAILED_ATTEMPTS, COUNTS };
enum percentile { PERCENTILE_50, PERCENTILE_95, PERCENTILE_99, PERCENTILES };

struct point {
    uint32_t counts[COUNTS];
    uint8_t latencies[PERCENTILES]; /* for point_latency_ms */
};

/* Of the deliveries completed in the step, if there were any; within an eighth of the truth. */
int64_t point_latency_ms(const struct point *point, enum percentile percentile);

struct series_shape {
    int64_t step_ms;
    int points;
};

struct series;

/* The shape must outlive it. Free it with g_free. */
struct series *series_new(const struct series_shape *shape);

/* `latency_ms` is read for COUNT_COMPLETED alone. */
void series_add(struct series *series, enum count count, int64_t latency_ms, int64_t now_ms);

/* The step that holds this time, which may still be under way. Zero if it is not kept. */
struct point series_at(const struct series *series, int64_t time_ms);
