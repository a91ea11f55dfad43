#include "subscriptions/registry.h"

#include "subscriptions/channels.h"
#include "subscriptions/filter/filter.h"
#include "subscriptions/topics.h"

#include <pthread.h>

enum { NODE_STEPS = 2 };

struct registry {
    pthread_mutex_t lock;
    GHashTable *by_id;
    struct topics *topics;
    atomic_int notice_patterns;
};

static void unref(gpointer subscription)
{
    subscription_unref(subscription);
}

struct registry *registry_new(void)
{
    struct registry *registry = g_new0(struct registry, 1);
    pthread_mutex_init(&registry->lock, NULL);
    registry->by_id = g_hash_table_new_full(hash_id, g_int64_equal, NULL, unref);
    registry->topics = topics_new();
    return registry;
}

void registry_free(struct registry *registry)
{
    topics_free(registry->topics);
    g_hash_table_unref(registry->by_id);
    pthread_mutex_destroy(&registry->lock);
    g_free(registry);
}

static void remove_locked(struct registry *registry, int64_t id)
{
    struct subscription *subscription = g_hash_table_lookup(registry->by_id, &id);
    if (!subscription)
        return;
    for (char **type = subscription->types; *type; type++) {
        topics_remove(registry->topics, subscription->tenant, *type, subscription);
        registry->notice_patterns -= g_str_has_prefix(*type, OWN_TYPE_PREFIX);
    }
    g_hash_table_remove(registry->by_id, &id);
}

void registry_put(struct registry *registry, struct subscription *subscription)
{
    pthread_mutex_lock(&registry->lock);
    remove_locked(registry, subscription->id);
    g_hash_table_insert(registry->by_id, &subscription->id, subscription_ref(subscription));
    for (char **type = subscription->types; *type; type++) {
        topics_add(registry->topics, subscription->tenant, *type, subscription);
        registry->notice_patterns += g_str_has_prefix(*type, OWN_TYPE_PREFIX);
    }
    pthread_mutex_unlock(&registry->lock);
}

void registry_remove(struct registry *registry, int64_t id)
{
    pthread_mutex_lock(&registry->lock);
    remove_locked(registry, id);
    pthread_mutex_unlock(&registry->lock);
}

size_t registry_count(struct registry *registry)
{
    pthread_mutex_lock(&registry->lock);
    size_t count = g_hash_table_size(registry->by_id);
    pthread_mutex_unlock(&registry->lock);
    return count;
}

struct subscription *registry_get(struct registry *registry, int64_t id)
{
    pthread_mutex_lock(&registry->lock);
    struct subscription *subscription = g_hash_table_lookup(registry->by_id, &id);
    if (subscription)
        subscription_ref(subscription);
    pthread_mutex_unlock(&registry->lock);
    return subscription;
}

static gint compare_subscriptions(gconstpointer a, gconstpointer b)
{
    return compare_ids(&(*(struct subscription *const *)a)->id,
                       &(*(struct subscription *const *)b)->id);
}

static GPtrArray *match(struct registry *registry, const char *tenant, const char *type,
                        int64_t *steps)
{
    GPtrArray *found = g_ptr_array_new();
    pthread_mutex_lock(&registry->lock);
    size_t nodes = topics_match(registry->topics, tenant, type, found);
    nodes += topics_match(registry->topics, EVERY_TENANT, type, found);
    *steps -= (int64_t)(NODE_STEPS * (nodes + found->len));
    g_ptr_array_sort(found, compare_subscriptions);

    /* Several patterns of one subscription may match. */
    guint kept = 0;
    for (guint i = 0; i < found->len; i++)
        if (kept == 0 || found->pdata[kept - 1] != found->pdata[i])
            found->pdata[kept++] = subscription_ref(found->pdata[i]);
    pthread_mutex_unlock(&registry->lock);

    g_ptr_array_set_size(found, (gint)kept);
    g_ptr_array_set_free_func(found, unref);
    return found;
}

GPtrArray *registry_match(struct registry *registry, const char *tenant, const char *type)
{
    return match(registry, tenant, type, &(int64_t){0});
}

GPtrArray *registry_route(struct registry *registry, const struct event *event, int64_t *steps)
{
    g_autoptr(GPtrArray) matched = match(registry, event->tenant, event->type, steps);
    g_auto(reading_t) reading = {.payload = event_payload(event)};

    /* None is dropped before the end, since the reading remembers its paths. */
    guint kept = 0;
    for (guint i = 0; i < matched->len && (int64_t)reading.tree.steps <= *steps; i++) {
        struct subscription *subscription = matched->pdata[i];
        if (!channels_admit(subscription->channels, event) ||
            !filter_passes(subscription->filter, &reading))
            continue;
        matched->pdata[i] = matched->pdata[kept];
        matched->pdata[kept++] = subscription;
    }
    *steps -= (int64_t)reading.tree.steps;
    g_ptr_array_set_size(matched, (gint)kept);
    return g_steal_pointer(&matched);
}

bool registry_wants_notices(struct registry *registry)
{
    return registry->notice_patterns > 0;
}

bool registry_spans_tenants(struct registry *registry, int64_t id)
{
    g_autoptr(subscription_t) subscription = registry_get(registry, id);
    return subscription && g_str_equal(subscription->tenant, EVERY_TENANT);
}
