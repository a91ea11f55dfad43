#include "delivery/cluster/handover.h"

#include "delivery/batches.h"
#include "delivery/cluster/reports.h"
#include "delivery/lane.h"

struct takeover {
    struct operation operation;
    GArray *subscriptions; /* ascending */
    uint64_t shards;
};

static void takeover_run(struct operation *operation)
{
    batches_recover(&operation->journal, ((struct takeover *)operation)->subscriptions);
}

static void takeover_done(struct operation *operation, bool committed)
{
    const struct takeover *takeover = (struct takeover *)operation;
    struct cluster *cluster = operation->engine->cluster;
    g_autoptr(GArray) subscriptions = takeover->subscriptions;
    bool valid = committed && takeover->shards == cluster->self.shards;
    cluster->taking_over = false;
    cluster->lanes_wait |= !valid;
    for (guint i = 0; valid && i < subscriptions->len; i++) {
        struct lane *lane = lane_find(operation->engine, g_array_index(subscriptions, int64_t, i));
        if (lane)
            lane_set_running(lane, true);
    }
}

static void take_over(struct cluster *cluster)
{
    static const struct operation_kind kind = {sizeof(struct takeover), ON_WRITER, takeover_run,
                                               .done = takeover_done};
    struct takeover *takeover = operation_new(cluster->engine, &kind, NULL, NULL);
    takeover->subscriptions = g_array_new(FALSE, FALSE, sizeof(int64_t));
    takeover->shards = cluster->self.shards;
    cluster->lanes_wait = false;

    GHashTableIter each;
    g_hash_table_iter_init(&each, cluster->engine->lanes);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const struct lane *lane = value;
        if (lane->running || !cluster_holds(cluster->engine, lane->subscription->id))
            continue;
        if (reports_status(lane).sending)
            cluster->lanes_wait = true;
        else
            g_array_append_val(takeover->subscriptions, lane->subscription->id);
    }
    g_array_sort(takeover->subscriptions, compare_ids);
    cluster->taking_over = true;
    operation_submit(&takeover->operation);
}

void handover_hold(struct cluster *cluster, uint64_t shards)
{
    uint64_t before = cluster->self.shards;
    cluster->running = cluster->self.shards = shards;
    cluster->lanes_wait |= (shards & ~before) != 0;
    /* The heartbeat that gives shards up must say which of their lanes are still sending. */
    if (before & ~shards)
        cluster->report_due_ms = 0;

    GHashTableIter each;
    g_hash_table_iter_init(&each, cluster->engine->lanes);
    for (void *value; (before & ~shards) && g_hash_table_iter_next(&each, NULL, &value);) {
        struct lane *lane = value;
        if (lane->running && !cluster_holds(cluster->engine, lane->subscription->id))
            lane_set_running(lane, false);
    }
    if (cluster->lanes_wait && !cluster->taking_over && !cluster->engine->stopping)
        take_over(cluster);
}
