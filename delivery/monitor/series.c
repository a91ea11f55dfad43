#include "delivery/monitor/series.h"

#include <glib.h>
#include <string.h>

/* Latencies fall in four bins to each doubling. The last, at about three days, takes the rest. */
enum { BINS_PER_OCTAVE = 4, BINS = 108 };

struct series {
    const struct series_shape *shape;
    int64_t step;        /* the newest with anything in it, counted from 1970 */
    uint32_t bins[BINS]; /* that step's latencies; older ones keep only their percentiles */
    struct point ring[];
};

static int bin_of(int64_t latency_ms)
{
    if (latency_ms < BINS_PER_OCTAVE)
        return (int)MAX(latency_ms, 0);
    int shift = (int)g_bit_storage((gulong)(latency_ms / BINS_PER_OCTAVE)) - 1;
    return MIN(shift * BINS_PER_OCTAVE + (int)(latency_ms >> shift), BINS - 1);
}

int64_t point_latency_ms(const struct point *point, enum percentile percentile)
{
    int bin = point->latencies[percentile];
    if (bin < BINS_PER_OCTAVE)
        return bin;
    int64_t width = INT64_C(1) << (bin / BINS_PER_OCTAVE - 1);
    return (BINS_PER_OCTAVE + bin % BINS_PER_OCTAVE) * width + width / 2;
}

struct series *series_new(const struct series_shape *shape)
{
    struct series *series = g_malloc0(sizeof *series + shape->points * sizeof(struct point));
    series->shape = shape;
    return series;
}

static struct point newest_point(const struct series *series)
{
    static const uint64_t percents[PERCENTILES] = {50, 95, 99};
    struct point point = series->ring[series->step % series->shape->points];
    uint64_t below = 0;
    for (int bin = 0, next = 0; bin < BINS && next < PERCENTILES; bin++) {
        below += series->bins[bin];
        while (next < PERCENTILES && 100 * below >= percents[next] * point.counts[COUNT_COMPLETED])
            point.latencies[next++] = (uint8_t)bin;
    }
    return point;
}

/* After the clock has gone back, the steps that now lie ahead are given up. */
static void move_to(struct series *series, int64_t step)
{
    int points = series->shape->points;
    series->ring[series->step % points] = newest_point(series);
    memset(series->bins, 0, sizeof series->bins);
    int64_t last = MAX(step, series->step);
    int64_t first = MAX(MIN(series->step + 1, step), last - points + 1);
    for (int64_t stale = first; stale <= last; stale++)
        series->ring[stale % points] = (struct point){0};
    series->step = step;
}

void series_add(struct series *series, enum count count, int64_t latency_ms, int64_t now_ms)
{
    int64_t step = now_ms / series->shape->step_ms;
    if (step != series->step)
        move_to(series, step);
    series->ring[step % series->shape->points].counts[count]++;
    if (count == COUNT_COMPLETED)
        series->bins[bin_of(latency_ms)]++;
}

struct point series_at(const struct series *series, int64_t time_ms)
{
    int64_t step = time_ms / series->shape->step_ms;
    if (step > series->step || step <= series->step - series->shape->points)
        return (struct point){0};
    return step == series->step ? newest_point(series) : series->ring[step % series->shape->points];
}
