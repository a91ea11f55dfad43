#include "delivery/monitor/meters.h"

#include "delivery/health.h"

/* clang-format off */
const int64_t histogram_bounds_us[HISTOGRAM_BOUNDS] = {
    500, 1000, 2500, 5000, 10000, 25000, 50000, 100000, 250000, 500000,
    1000000, 2500000, 5000000, 15000000, 60000000, 300000000, 3600000000, 86400000000,
};
/* clang-format on */

const char *const ending_names[] = {
    "success", "refused", "throttled", "server_error", "timeout", "unreachable", "unsendable",
};

void histogram_add(struct histogram *histogram, int64_t duration_us)
{
    int bin = 0;
    while (bin < HISTOGRAM_BOUNDS && duration_us > histogram_bounds_us[bin])
        bin++;
    histogram->bins[bin]++;
    histogram->sum_us += (double)duration_us;
}

enum ending ending_of(const struct transfer *transfer)
{
    int status = transfer->status;
    if (transfer->unsendable)
        return ENDING_UNSENDABLE;
    if (!status)
        return transfer->timed_out ? ENDING_TIMEOUT : ENDING_UNREACHABLE;
    if (status_is_success(status))
        return ENDING_SUCCESS;
    if (status == 429)
        return ENDING_THROTTLED;
    return status >= 500 ? ENDING_SERVER_ERROR : ENDING_REFUSED;
}
