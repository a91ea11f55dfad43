#include "histogram.h"

/* Each doubling of the value is split into HISTOGRAM_STEPS equal buckets. */
void histogram_add(struct histogram *histogram, int64_t value)
{
    int64_t halvings = 0;

    for (; value / HISTOGRAM_STEPS >= 2; value /= 2)
        halvings++;
    histogram->counts[halvings * HISTOGRAM_STEPS + value]++;
    histogram->total++;
}

static int64_t largest_in(int64_t bucket)
{
    int64_t halvings = bucket < HISTOGRAM_STEPS ? 0 : bucket / HISTOGRAM_STEPS - 1;

    return ((bucket - halvings * HISTOGRAM_STEPS + 1) << halvings) - 1;
}

int64_t histogram_quantile(const struct histogram *histogram, double fraction)
{
    int64_t bucket = 0;
    int64_t seen = histogram->counts[0];

    while ((double)seen < fraction * (double)histogram->total)
        seen += histogram->counts[++bucket];
    return largest_in(bucket);
}
