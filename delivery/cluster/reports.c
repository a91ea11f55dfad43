#include "delivery/cluster/reports.h"

#include "delivery/cluster/wire.h"
#include "delivery/monitor/monitor.h"

/* clang-format off */
#define STATUS_MEMBERS(X)                                                                          \
    X(subscription) X(in_flight) X(concurrency) X(consumers) X(held_until_ms) X(failing_since_ms)  \
    X(unreachable) X(sending) X(pulled)
/* clang-format on */
#define PUT(member) wire_put(out, status.member);
#define TAKE(member) status.member = wire_take(&in);

static struct lane_status own_status(const struct lane *lane)
{
    int64_t now_ms = clock_steady_ms();
    bool pull = subscription_is_pull(lane->subscription);
    struct lane_status status = {
        lane->subscription->id,
        .in_flight = lane->flights.length,
        .concurrency = health_concurrency(&lane->health, lane->subscription),
        .consumers = lane->consumers.length,
        .failing_since_ms = lane->subscription->failing_since_ms,
        .sending = !pull && lane->busy,
        .pulled = pull && (lane->consumers.length || now_ms - lane->pulled_ms < 2L * HEARTBEAT_MS),
    };
    if (lane->running) {
        int64_t wait_ms = health_wait_ms(&lane->health, now_ms);
        status.held_until_ms = wait_ms ? clock_wall_ms() + wait_ms : 0;
        status.failing_since_ms = lane->health.failing_since_ms;
        status.unreachable = breaker_is_open(&lane->health.breaker);
    }
    return status;
}

static void merge(struct lane_status *sum, const struct lane_status *status)
{
    sum->subscription = status->subscription;
    sum->in_flight += status->in_flight;
    sum->consumers += status->consumers;
    sum->concurrency = MAX(sum->concurrency, status->concurrency);
    sum->held_until_ms = MAX(sum->held_until_ms, status->held_until_ms);
    sum->failing_since_ms = MAX(sum->failing_since_ms, status->failing_since_ms);
    sum->unreachable |= status->unreachable;
    sum->sending |= status->sending;
    sum->pulled |= status->pulled;
}

struct lane_status reports_status(const struct lane *lane)
{
    if (!lane)
        return (struct lane_status){0};
    const struct cluster *cluster = lane->engine->cluster;
    struct lane_status status = own_status(lane);
    const struct lane_status *elsewhere =
        cluster ? g_hash_table_lookup(cluster->reports, &status.subscription) : NULL;
    if (elsewhere)
        merge(&status, elsewhere);
    return status;
}

static GString *write_report(const struct cluster *cluster)
{
    GString *out = g_string_new(NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, cluster->engine->lanes);
    for (void *value; cluster->peers->len && g_hash_table_iter_next(&each, NULL, &value);) {
        const struct lane *lane = value;
        bool troubled = lane->running && (lane->health.failing_since_ms || lane->wake.place);
        if (!troubled && !lane->busy && !subscription_is_pull(lane->subscription))
            continue;
        struct lane_status status = own_status(lane);
        if (troubled || status.sending || status.pulled) {
            STATUS_MEMBERS(PUT)
            wire_put_text(
                out, sick_list_error(cluster->engine->monitor->sick_list, status.subscription));
        }
    }
    return out;
}

GBytes *reports_own(struct cluster *cluster)
{
    if (clock_steady_ms() >= cluster->report_due_ms) {
        g_bytes_unref(cluster->report);
        cluster->report = g_string_free_to_bytes(write_report(cluster));
        cluster->report_due_ms = clock_steady_ms() + HEARTBEAT_MS / 2;
    }
    return cluster->report;
}

static void take_one(struct cluster *cluster, const struct lane_status *status, const char *error)
{
    struct lane_status *sum = g_hash_table_lookup(cluster->reports, &status->subscription);
    if (sum) {
        merge(sum, status);
    } else {
        sum = g_memdup2(status, sizeof *status);
        g_hash_table_insert(cluster->reports, &sum->subscription, sum);
    }
    struct lane *lane = lane_find(cluster->engine, status->subscription);
    if (lane && status->pulled)
        lane->pulled_elsewhere_ms = clock_steady_ms();
    if (lane && (status->failing_since_ms || status->held_until_ms))
        sick_list_add(cluster->engine->monitor->sick_list, lane->subscription, error);
}

void reports_take(struct cluster *cluster)
{
    g_hash_table_remove_all(cluster->reports);
    for (guint i = 0; i < cluster->peers->len; i++) {
        for (struct span in = g_array_index(cluster->peers, struct peer, i).node.report; in.size;) {
            struct lane_status status;
            STATUS_MEMBERS(TAKE)
            take_one(cluster, &status, wire_take_text(&in));
        }
    }
}
