/* Percentiles of non-negative values, to within 1%, in constant memory. Zeroed means empty. */
#pragma once

#include <stdint.h>

enum { HISTOGRAM_STEPS = 128, HISTOGRAM_BUCKETS = 64 * HISTOGRAM_STEPS };

struct histogram {
    int64_t total;
    int64_t counts[HISTOGRAM_BUCKETS];
};

void histogram_add(struct histogram *histogram, int64_t value);

/* The value that this fraction of the values do not exceed; 0 if there are none. */
int64_t histogram_quantile(const struct histogram *histogram, double fraction);
