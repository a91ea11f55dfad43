#include "store/search.h"

#include "core/clock.h"

enum { CANDIDATES_MAX = 4096 };

static void collect(void *deliveries, const struct delivery *delivery,
                    const struct remarks *remarks G_GNUC_UNUSED)
{
    g_array_append_vals(deliveries, delivery, 1);
}

GArray *search_deliveries(struct store *store, const struct event *event)
{
    GArray *deliveries = g_array_new(FALSE, FALSE, sizeof(struct delivery));
    store_visit_deliveries(store, event, 0, collect, deliveries);
    return deliveries;
}

enum state search_event_state(struct store *store, const struct event *event, int64_t now_ms)
{
    g_autoptr(GArray) deliveries = search_deliveries(store, event);
    return event_state(event, (void *)deliveries->data, deliveries->len, now_ms);
}

static enum state counted_state(struct store *store, const struct search *search,
                                const struct event *event)
{
    g_autoptr(GArray) array = search_deliveries(store, event);
    struct delivery *deliveries = (void *)array->data;
    size_t count = 0;
    for (guint i = 0; i < array->len; i++)
        if (!search->counts || search->counts(search->context, deliveries[i].subscription))
            deliveries[count++] = deliveries[i];
    return event_state(event, deliveries, count, clock_wall_ms());
}

static bool differs(const char *wanted, const char *actual)
{
    return wanted && g_strcmp0(wanted, actual) != 0;
}

static bool matches(struct store *store, const struct search *search, const struct event *event)
{
    if (differs(search->tenant, event->tenant) || differs(search->type, event->type) ||
        differs(search->key, event->key) || event->created_ms < search->since_ms ||
        (search->until_ms && event->created_ms >= search->until_ms))
        return false;
    if (!search->subscription)
        return !search->state || counted_state(store, search, event) == search->state;

    struct delivery delivery;
    return store_get_delivery(store, event->id, search->subscription, &delivery) &&
           (!search->state || delivery_state(&delivery) == search->state);
}

int64_t search_events(struct store *store, const struct search *search, int64_t cursor,
                      size_t limit, size_t effort, event_visitor *visit, void *context)
{
    /* The store knows of unmatched events only those that matched nothing at all. */
    struct search wider = *search;
    if (search->counts && search->state == STATE_UNMATCHED)
        wider.state = STATE_ANY;
    int64_t ids[CANDIDATES_MAX];
    int64_t visited = 0;
    size_t asked = MIN(limit + 1, CANDIDATES_MAX);
    for (size_t seen = 0; seen < effort; seen += asked, asked = MIN(asked * 4, CANDIDATES_MAX)) {
        size_t count = store_find_candidates(store, &wider, cursor, ids, asked);
        for (size_t i = 0; search->subscription && i < count; i++)
            store_foresee_delivery(store, ids[i], search->subscription);
        for (size_t i = 0; i < count; cursor = ids[i++]) {
            g_autoptr(event_t) event = store_get_event(store, ids[i], false);
            if (!event || !matches(store, search, event))
                continue;
            /* Not the last candidate, which may be another tenant's. */
            if (limit == 0)
                return visited;
            visited = event->id;
            limit = visit(context, event) ? limit - 1 : 0;
        }
        if (count < asked)
            return 0;
    }
    return cursor;
}
