/*
 * The series of the whole gateway and of each tenant. A tenant's are coarser, about 2 KiB in all,
 * and only the most recently active tenants have any. Main thread.
 */
#pragma once

#include "delivery/monitor/series.h"

enum chart { CHART_RECENT, CHART_DAY, CHARTS };
extern const char *const chart_names[];

struct charts *charts_new(void);
void charts_free(struct charts *charts);

/* Adds to the whole gateway's and, unless it is NULL, to the tenant's. */
void charts_add(struct charts *charts, const char *tenant, enum count count, int64_t latency_ms,
                int64_t now_ms);

/* In these, a NULL tenant is the whole gateway. The series is NULL if nothing is known. */
const struct series_shape *charts_shape(const char *tenant, enum chart chart);
const struct series *charts_find(const struct charts *charts, const char *tenant, enum chart chart);
