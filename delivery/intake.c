#include "delivery/intake.h"

#include "core/crypto.h"

#include <string.h>

/* All other writing waits for a request, so these keep one to a few seconds. */
enum { STEPS_MAX = 50 * 1000 * 1000, DELIVERIES_MAX = 1000 * 1000 };

static guint key_hash(gconstpointer event)
{
    return hash_text(((const struct event *)event)->idempotency_key);
}

static gboolean key_equal(gconstpointer a, gconstpointer b)
{
    const struct event *first = a, *second = b;
    return strcmp(first->idempotency_key, second->idempotency_key) == 0 &&
           strcmp(first->tenant, second->tenant) == 0;
}

/* `earlier` holds the keyed events before this one in its batch, and may be NULL. */
static bool check_key(struct journal *journal, struct event *event, GHashTable *earlier,
                      bool *repeat)
{
    const struct event *first = earlier ? g_hash_table_lookup(earlier, event) : NULL;
    g_autoptr(event_t) stored =
        first ? NULL
              : store_find_keyed_event(journal->store, event->tenant, event->idempotency_key,
                                       journal->now_ms - IDEMPOTENCY_WINDOW_MS);
    if (earlier && !first)
        g_hash_table_add(earlier, event);
    if (stored) {
        first = stored;
        event->id = stored->id;
    }
    *repeat = first != NULL;
    return !first || first->fingerprint == event->fingerprint;
}

static bool check_cost(int64_t steps_left, size_t deliveries, struct problem *problem)
{
    if (deliveries > DELIVERIES_MAX)
        return problem_set(problem, 413, NULL,
                           "One request may make at most %d deliveries. Send fewer events in each.",
                           DELIVERIES_MAX);
    return steps_left >= 0 ||
           problem_set(problem, 413, NULL,
                       "Matching this request against the subscriptions takes more than %d steps. "
                       "Send fewer events or shorter arrays, or simplify the filters and patterns.",
                       STEPS_MAX);
}

static void drop_routes(void *subscriptions)
{
    if (subscriptions)
        g_ptr_array_unref(subscriptions);
}

bool intake_publish(struct journal *journal, struct event *const *events, size_t count,
                    bool *repeats, size_t *conflict, struct problem *problem)
{
    g_autoptr(GHashTable) keyed = count > 1 ? g_hash_table_new(key_hash, key_equal) : NULL;
    g_autoptr(GPtrArray) routes = g_ptr_array_new_full((guint)count, drop_routes);
    int64_t steps_left = STEPS_MAX;
    size_t deliveries = 0;
    for (size_t i = 0; i < count; i++) {
        *conflict = i;
        repeats[i] = false;
        if (events[i]->idempotency_key && !check_key(journal, events[i], keyed, &repeats[i]))
            return problem_set(problem, 409, count > 1 ? "idempotency_key" : "Idempotency-Key",
                               KEY_REUSED);
        GPtrArray *matched =
            repeats[i] ? NULL : registry_route(journal->registry, events[i], &steps_left);
        g_ptr_array_add(routes, matched);
        deliveries += matched ? matched->len : 0;
        if (!check_cost(steps_left, deliveries, problem))
            return false;
    }
    for (size_t i = 0; i < count; i++) {
        const GPtrArray *matched = routes->pdata[i];
        if (matched)
            journal_publish_to(journal, events[i], (struct subscription **)matched->pdata,
                               matched->len);
        else if (keyed)
            events[i]->id = ((const struct event *)g_hash_table_lookup(keyed, events[i]))->id;
    }
    return true;
}
