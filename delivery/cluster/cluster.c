/* Joining, heartbeats and leaving. */
#include "delivery/cluster/cluster.h"

#include "core/log.h"
#include "delivery/cluster/barrier.h"
#include "delivery/cluster/handover.h"
#include "delivery/cluster/nudges.h"
#include "delivery/cluster/reports.h"
#include "delivery/cluster/shards.h"
#include "store/folder.h"

#include <inttypes.h>

struct heartbeat {
    struct operation operation;
    struct node self;
    GBytes *report;
    bool announce;
    int64_t began_ms;
    GArray *silent; /* nodes, with the beats they stopped at */
    GArray *others; /* as found, each owning its url and report */
    int64_t position;
    const char *fence;
};

static void node_clear(void *item)
{
    struct node *node = item;
    g_free((char *)node->url);
    g_free((char *)node->report.data);
}

static GArray *nodes_new(guint size)
{
    GArray *nodes = g_array_new(FALSE, FALSE, size);
    g_array_set_clear_func(nodes, node_clear);
    return nodes;
}

static bool is_still_silent(const struct heartbeat *heartbeat, const struct node *node)
{
    for (guint i = 0; i < heartbeat->silent->len; i++) {
        const struct node *silent = &g_array_index(heartbeat->silent, struct node, i);
        if (silent->id == node->id && silent->beat == node->beat)
            return true;
    }
    return false;
}

static void meet(void *context, const struct node *node)
{
    struct heartbeat *heartbeat = context;
    if (node->id == heartbeat->self.id)
        return;
    if (is_still_silent(heartbeat, node)) {
        log_warning("The node at %s has gone silent, and its work is being taken over.", node->url);
        store_delete_node(heartbeat->operation.journal.store, node->id);
        heartbeat->announce = true;
        return;
    }
    struct node copy = *node;
    copy.url = g_strdup(node->url);
    copy.report.data = g_memdup2(node->report.data, node->report.size);
    g_array_append_val(heartbeat->others, copy);
}

static void heartbeat_run(struct operation *operation)
{
    struct heartbeat *heartbeat = (struct heartbeat *)operation;
    struct store *store = operation->journal.store;
    struct node *self = &heartbeat->self;
    store_visit_nodes(store, meet, heartbeat);
    self->shards = shards_claim(self, (void *)heartbeat->others->data, heartbeat->others->len);
    self->report = span_of_bytes(heartbeat->report);
    store_put_node(store, self);
    store_prune_news(store);
    if (heartbeat->announce)
        journal_note(&operation->journal, (struct change){.kind = CHANGE_NODES});
    heartbeat->position = store_position(store);
    heartbeat->fence = store_fence(store);
}

/* Silence counts only while this node was there to hear, and so not while the database was away. */
static void take_peers(struct cluster *cluster, GArray *others)
{
    int64_t now_ms = clock_steady_ms();
    g_autoptr(GArray) before = cluster->peers;
    cluster->peers = nodes_new(sizeof(struct peer));
    for (guint i = 0; i < others->len; i++) {
        struct peer peer = {g_array_index(others, struct node, i), now_ms};
        for (guint j = 0; j < before->len && now_ms < cluster->current_until_ms; j++) {
            const struct peer *known = &g_array_index(before, struct peer, j);
            if (known->node.id == peer.node.id && known->node.beat == peer.node.beat)
                peer.heard_ms = known->heard_ms;
        }
        g_array_append_val(cluster->peers, peer);
    }
    g_array_set_clear_func(others, NULL);
}

static void take_result(struct cluster *cluster, struct heartbeat *heartbeat)
{
    GArray *others = heartbeat->others;
    uint64_t due = shards_due(&cluster->self, (void *)others->data, others->len);
    take_peers(cluster, others);
    cluster->current_until_ms = heartbeat->began_ms + CURRENT_MS;
    cluster->self.position = cluster->met_position = heartbeat->position;
    reports_take(cluster);
    handover_hold(cluster, heartbeat->self.shards & due);
    barrier_check(cluster);
    /* Only now that their lanes have stopped may the others have them. */
    if (heartbeat->self.shards & ~due)
        cluster_beat(cluster, true);
}

static void heartbeat_done(struct operation *operation, bool committed)
{
    struct heartbeat *heartbeat = (struct heartbeat *)operation;
    struct engine *engine = operation->engine;
    struct cluster *cluster = engine->cluster;
    if (committed)
        take_result(cluster, heartbeat);
    cluster->beating = false;
    cluster->announce |= heartbeat->announce && !committed;
    timer_after(engine->loop, &cluster->beat, committed && cluster->urgent ? 0 : HEARTBEAT_MS);

    if (heartbeat->fence && !cluster->fence) {
        cluster->fence = heartbeat->fence;
        cluster->current_until_ms = 0;
        log_warning("This node has to join again: %s.", cluster->fence);
        engine->options.on_fenced(engine->options.context);
    }
}

static void heartbeat_clear(struct operation *operation)
{
    struct heartbeat *heartbeat = (struct heartbeat *)operation;
    g_bytes_unref(heartbeat->report);
    g_array_unref(heartbeat->silent);
    g_array_unref(heartbeat->others);
}

static void on_beat(struct timer *timer)
{
    static const struct operation_kind kind = {sizeof(struct heartbeat), ON_WRITER, heartbeat_run,
                                               .done = heartbeat_done, .clear = heartbeat_clear};
    struct cluster *cluster = OWNER(timer, struct cluster, beat);
    struct heartbeat *heartbeat = operation_new(cluster->engine, &kind, NULL, NULL);
    cluster->self.beat++;
    heartbeat->self = cluster->self;
    heartbeat->report = g_bytes_ref(reports_own(cluster));
    heartbeat->announce = cluster->announce;
    heartbeat->began_ms = clock_steady_ms();
    heartbeat->others = nodes_new(sizeof(struct node));
    heartbeat->silent = g_array_new(FALSE, FALSE, sizeof(struct node));
    for (guint i = 0; i < cluster->peers->len && cluster_is_current(cluster->engine); i++) {
        const struct peer *peer = &g_array_index(cluster->peers, struct peer, i);
        if (heartbeat->began_ms - peer->heard_ms >= (peer->node.beat ? SILENCE_MS : LOADING_MS))
            g_array_append_val(heartbeat->silent, peer->node);
    }
    cluster->beating = true;
    cluster->urgent = cluster->announce = false;
    operation_submit(&heartbeat->operation);
}

void cluster_beat(struct cluster *cluster, bool announce)
{
    cluster->urgent = true;
    cluster->announce |= announce;
    if (!cluster->beating)
        timer_after(cluster->engine->loop, &cluster->beat, 0);
}

static char *node_file(const struct engine *engine)
{
    return g_build_filename(engine->options.store.folder, NODE_FILE, NULL);
}

void cluster_join(struct engine *engine, struct store *store)
{
    if (!engine->options.store.url)
        return;
    /* Whoever had the folder's lock before is certainly gone, so nobody need wait for it. */
    g_autofree char *file = node_file(engine);
    g_autofree char *earlier = NULL;
    if (g_file_get_contents(file, &earlier, NULL, NULL))
        store_delete_node(store, g_ascii_strtoll(earlier, NULL, 10));

    struct cluster *cluster = engine->cluster = g_new(struct cluster, 1);
    *cluster = (struct cluster){
        engine,
        {store_join(store), .position = store_position(store), .url = engine->options.url},
        nodes_new(sizeof(struct peer)),
        .current_until_ms = clock_steady_ms() + CURRENT_MS,
        .beat.fire = on_beat,
        .reports = g_hash_table_new_full(hash_id, g_int64_equal, NULL, g_free),
    };
    store_put_node(store, &cluster->self);
}

void cluster_start(struct engine *engine)
{
    struct cluster *cluster = engine->cluster;
    if (!cluster)
        return;
    g_autofree char *file = node_file(engine);
    g_autofree char *id = g_strdup_printf("%" PRId64 "\n", cluster->self.id);
    g_file_set_contents(file, id, -1, NULL);
    cluster_beat(cluster, true);
    nudges_start(cluster);
}

void cluster_wind_down(struct engine *engine)
{
    struct cluster *cluster = engine->cluster;
    if (!cluster)
        return;
    cluster->self.leaving = true;
    handover_hold(cluster, 0);
    barrier_check(cluster);
    cluster_beat(cluster, true);
}

void cluster_free(struct engine *engine)
{
    struct cluster *cluster = g_steal_pointer(&engine->cluster);
    if (!cluster)
        return;
    nudges_stop(cluster);
    timer_stop(&cluster->beat);
    timer_stop(&cluster->release);
    g_hash_table_unref(cluster->reports);
    g_bytes_unref(cluster->report);
    g_array_unref(cluster->peers);
    g_free(cluster);
}

bool cluster_holds(const struct engine *engine, int64_t id)
{
    return !engine->options.store.url ||
           (engine->cluster && engine->cluster->self.shards & shard_of(id));
}

bool cluster_is_current(const struct engine *engine)
{
    return !engine->cluster || clock_steady_ms() < engine->cluster->current_until_ms;
}
