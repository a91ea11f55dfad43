#include "delivery/loading.h"

#include "delivery/batches.h"
#include "delivery/cluster/cluster.h"
#include "delivery/janitor.h"
#include "delivery/lane.h"
#include "delivery/monitor/monitor.h"
#include "delivery/replanner.h"
#include "delivery/tasks.h"
#include "store/document.h"

#include <string.h>

struct loader {
    struct engine *engine;
    bool damaged;
};

static void load_subscription(void *context, const struct resource *resource)
{
    struct loader *loader = context;
    g_autoptr(subscription_t) subscription = subscription_decode(resource->document);
    if (!subscription) {
        loader->damaged = true;
        return;
    }
    registry_put(loader->engine->registry, subscription);
    sick_list_review(loader->engine->monitor->sick_list, subscription);
    lane_configure(loader->engine, subscription);
}

static void load_queue(void *engine, int64_t subscription, struct place head)
{
    struct lane *lane = lane_find(engine, subscription);
    if (lane)
        lane_recover(lane, head);
}

static void load_receipt_key(struct engine *engine, struct store *store)
{
    random_bytes(engine->receipt_key, KEY_SIZE);
    g_autoptr(GBytes) key = document_settle(
        store, "receipt key", (struct span){(const char *)engine->receipt_key, KEY_SIZE});
    memcpy(engine->receipt_key, span_of_bytes(key).data, MIN(span_of_bytes(key).size, KEY_SIZE));
}

/* In a cluster, a node does this for each lane as it takes it over. */
static void recover_batches(struct engine *engine, struct store *store)
{
    struct journal journal = {store, engine->registry, .now_ms = clock_wall_ms()};
    batches_recover(&journal, NULL);
    journal_clear(&journal);
}

bool engine_load(struct engine *engine, struct store *store, struct problem *problem)
{
    const struct store_place *place = &engine->options.store;
    struct loader loader = {engine, false};
    store_begin(store);
    cluster_join(engine, store);
    load_receipt_key(engine, store);
    /* The other nodes need not wait for the rest: what they do meanwhile comes as news. */
    if (place->url && store_commit(store))
        store_begin_peeking(store);
    store_visit_resources(store, RESOURCE_SUBSCRIPTION, NULL, 0, INT_MAX, load_subscription,
                          &loader);
    if (!place->url)
        recover_batches(engine, store);
    store_visit_queue_heads(store, load_queue, engine);
    loader.damaged |= !follow_load(engine, store);
    tasks_load(engine->tasks, store);
    janitor_measure(engine->janitor, store);
    replanner_start(engine->replanner, store);
    if (!(place->url ? store_end_peeking : store_commit)(store) || loader.damaged)
        return place->url ? problem_set(problem, 500, NULL, "The database cannot be loaded.")
                          : problem_set(problem, 500, NULL,
                                        "The data in %s cannot be loaded; try postern check.",
                                        place->folder);
    /* The log may still hold secrets from before there was a key. */
    if (place->key)
        store_scrub(store);
    return true;
}
