/* Running totals of this node's own work since it started. Plain values. */
#pragma once

#include "delivery/transport/transport.h"

enum { HISTOGRAM_BOUNDS = 18 };

/* The upper bound of each bin but the last. */
extern const int64_t histogram_bounds_us[HISTOGRAM_BOUNDS];

struct histogram {
    int64_t bins[HISTOGRAM_BOUNDS + 1];
    double sum_us;
};

void histogram_add(struct histogram *histogram, int64_t duration_us);

/* How a request to a subscriber ended. */
enum ending {
    ENDING_SUCCESS,
    ENDING_REFUSED,
    ENDING_THROTTLED,
    ENDING_SERVER_ERROR,
    ENDING_TIMEOUT,
    ENDING_UNREACHABLE,
    ENDING_UNSENDABLE,
    ENDINGS,
};
extern const char *const ending_names[];

enum ending ending_of(const struct transfer *transfer);

struct meters {
    int64_t published;
    int64_t finished[STATE_CANCELLED + 1]; /* deliveries, by their final state */
    int64_t failed_attempts;
    int64_t requests[ENDINGS];
    struct histogram request_time, delivery_time, commit_time;
};
