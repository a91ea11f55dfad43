#include "delivery/monitor/monitor.h"

#include "delivery/monitor/failures.h"

struct monitor *monitor_new(struct engine *engine)
{
    struct monitor *monitor = g_new(struct monitor, 1);
    *monitor = (struct monitor){engine, clock_wall_ms(), charts_new(), .sick_list = sick_list_new(),
                                .failure_log = failure_log_new(engine->loop)};
    return monitor;
}

void monitor_free(struct monitor *monitor)
{
    charts_free(monitor->charts);
    sick_list_free(monitor->sick_list);
    failure_log_free(monitor->failure_log);
    g_free(monitor);
}

static int64_t latency_ms(const struct delivery *delivery)
{
    return MAX(delivery->updated_ms - delivery->started_ms, 0);
}

/* A delivery counts for the tenant of its subscription, which is the one that may see it. */
static void chart_delivery(struct monitor *monitor, const struct delivery *delivery,
                           enum count count, int64_t now_ms)
{
    g_autoptr(subscription_t) subscription =
        registry_get(monitor->engine->registry, delivery->subscription);
    charts_add(monitor->charts, subscription ? subscription->tenant : NULL, count,
               latency_ms(delivery), now_ms);
}

static void chart(struct monitor *monitor, const struct change *change, int64_t now_ms)
{
    const struct delivery *delivery = &change->delivery;
    if (change->kind == CHANGE_EVENT)
        charts_add(monitor->charts, change->event->tenant, COUNT_PUBLISHED, 0, now_ms);
    else if (change->kind == CHANGE_FAILURE)
        chart_delivery(monitor, delivery, COUNT_FAILED_ATTEMPTS, now_ms);
    else if (change->finished && delivery->phase == PHASE_COMPLETED)
        chart_delivery(monitor, delivery, COUNT_COMPLETED, now_ms);
    else if (change->finished && delivery->phase == PHASE_FAILED)
        chart_delivery(monitor, delivery, COUNT_FAILED, now_ms);
}

static void meter(struct monitor *monitor, const struct change *change)
{
    struct meters *meters = &monitor->meters;
    if (change->kind == CHANGE_EVENT) {
        meters->published++;
    } else if (change->kind == CHANGE_FAILURE) {
        meters->failed_attempts++;
        failure_log_write(monitor->failure_log, change);
    } else if (change->finished) {
        meters->finished[delivery_state(&change->delivery)]++;
        if (change->delivery.phase == PHASE_COMPLETED)
            histogram_add(&meters->delivery_time, 1000 * latency_ms(&change->delivery));
    }
}

void monitor_absorb(struct monitor *monitor, const struct journal *journal)
{
    int64_t now_ms = journal->changes ? clock_wall_ms() : 0;
    for (guint i = 0; journal->changes && i < journal->changes->len; i++) {
        const struct change *change = &g_array_index(journal->changes, struct change, i);
        if (change->kind == CHANGE_SUBSCRIPTION)
            sick_list_review(monitor->sick_list, change->subscription);
        else if (change->kind == CHANGE_SUBSCRIPTION_GONE)
            sick_list_remove(monitor->sick_list, change->id);
        chart(monitor, change, now_ms);
        if (!journal->foreign)
            meter(monitor, change);
    }
}

void monitor_note_request(struct monitor *monitor, struct subscription *subscription,
                          const struct transfer *transfer)
{
    if (transfer->withdrawn)
        return;
    enum ending ending = ending_of(transfer);
    monitor->meters.requests[ending]++;
    histogram_add(&monitor->meters.request_time, 1000 * transfer->duration_ms);
    if (ending != ENDING_SUCCESS && subscription)
        sick_list_add(monitor->sick_list, subscription, transfer->error);
}
