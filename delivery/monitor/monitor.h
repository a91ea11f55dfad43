/*
 * Watches the engine's work for statistics, metrics and the log. The charts show the whole
 * cluster, since every node hears of every change; the meters and the log only this node.
 * Main thread.
 */
#pragma once

#include "delivery/monitor/charts.h"
#include "delivery/monitor/condition.h"
#include "delivery/monitor/meters.h"

struct monitor {
    struct engine *engine;
    int64_t started_ms;
    struct charts *charts;
    struct meters meters;
    struct sick_list *sick_list;
    struct failure_log *failure_log;
};

struct monitor *monitor_new(struct engine *engine);
void monitor_free(struct monitor *monitor);

/* For each committed journal. */
void monitor_absorb(struct monitor *monitor, const struct journal *journal);

/* For each request that has ended. `subscription` is as it is now, or NULL if it is gone. */
void monitor_note_request(struct monitor *monitor, struct subscription *subscription,
                          const struct transfer *transfer);
