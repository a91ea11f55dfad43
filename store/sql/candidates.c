/*
 * Choosing the narrowest index for a search. Each condition that has an index lists its first
 * ids, and the list that reaches furthest, having passed over the most, is the one returned.
 */
#include "core/id.h"
#include "store/sql/events.h"
#include "store/sql/queues.h"

#include <stdlib.h>
#include <string.h>

/* Past either, a tenant's events are not looked for by way of its subscriptions. */
enum { CONSIDERED_SUBSCRIPTIONS_MAX = 4096, MERGED_SUBSCRIPTIONS_MAX = 64 };

struct scan {
    struct store *store;
    const struct search *search;
    int64_t low, high;
    size_t limit;
    GArray *list;  /* being gathered, in any order */
    int64_t *best; /* `limit` ids, in the search's order */
    size_t count;  /* of those */
    bool has_best;
};

/* Gathers from `select`, which has ?1 and ?2 for the range of ids, in the search's direction. */
#define LIST_IDS(scan, select, ...)                                                                \
    gather_rows(scan, QUERY((scan)->store,                                                         \
                            (scan)->search->oldest_first ? select " ORDER BY 1 LIMIT ?3"           \
                                                         : select " ORDER BY 1 DESC LIMIT ?3",     \
                            INT((scan)->low), INT((scan)->high),                                   \
                            INT((int64_t)(scan)->limit) __VA_OPT__(, ) __VA_ARGS__))

static int64_t *make_room(const struct scan *scan)
{
    guint start = scan->list->len;
    return &g_array_index(g_array_set_size(scan->list, start + (guint)scan->limit), int64_t, start);
}

static void keep(const struct scan *scan, size_t count)
{
    g_array_set_size(scan->list, scan->list->len - (guint)(scan->limit - count));
}

static void gather_rows(const struct scan *scan, struct rows *rows)
{
    keep(scan, rows_integers(rows, make_room(scan)));
}

static void gather_term(const struct scan *scan, enum term_kind kind, struct value wanted)
{
    struct id_range range = {scan->low, scan->high, scan->search->oldest_first};
    keep(scan, scan->store->driver->find_events(scan->store, kind, wanted, range, make_room(scan),
                                                scan->limit));
}

/* Ends a list. True if it is short, so that no other is worth making. */
static bool offer(struct scan *scan)
{
    GArray *list = scan->list;
    bool ascending = scan->search->oldest_first;
    g_array_sort(list, compare_ids);
    g_autofree int64_t *ids = g_new(int64_t, scan->limit);
    size_t count = 0;
    for (guint i = 0; i < list->len && count < scan->limit; i++) {
        int64_t id = g_array_index(list, int64_t, ascending ? i : list->len - 1 - i);
        if (count == 0 || ids[count - 1] != id)
            ids[count++] = id;
    }
    g_array_set_size(list, 0);

    bool is_short = count < scan->limit;
    if (is_short || !scan->has_best || (ids[count - 1] > scan->best[count - 1]) == ascending) {
        memcpy(scan->best, ids, count * sizeof *ids);
        scan->count = count;
        scan->has_best = true;
    }
    return is_short;
}

/* In these, subscription 0 is any. */

static void gather_queued(const struct scan *scan, int64_t subscription, enum state state)
{
    if (!subscription) {
        LIST_IDS(scan,
                 "SELECT DISTINCT event FROM pending INDEXED BY pending_by_event"
                 " WHERE state > 0 AND state = ?4 AND event BETWEEN ?1 AND ?2",
                 INT(state));
        return;
    }
    for (enum queue queue = 0; state == STATE_PENDING && queue < QUEUE_POLL; queue++)
        LIST_IDS(scan,
                 "SELECT event FROM pending WHERE subscription = ?4 AND queue = ?5"
                 " AND position = 0 AND event BETWEEN ?1 AND ?2",
                 INT(subscription), INT(queue));
    LIST_IDS(scan,
             "SELECT event FROM pending INDEXED BY pending_waiting WHERE state > 0 AND queue > 2"
             " AND subscription = ?4 AND state = ?5 AND event BETWEEN ?1 AND ?2",
             INT(subscription), INT(state));
}

/* All that is in the state and has rows of that subscription. */
static void gather_rows_in_state(const struct scan *scan, int64_t subscription)
{
    enum state state = scan->search->state;
    enum phase phase = state == STATE_FAILED ? PHASE_FAILED : PHASE_CANCELLED;
    if (!state_is_final(state)) {
        gather_queued(scan, subscription, state);
        /* A scheduled delivery is pending, and so is the event of one that is awaited. */
        if (state == STATE_PENDING)
            gather_queued(scan, subscription,
                          scan->search->subscription ? STATE_SCHEDULED : STATE_AWAITING);
    } else if (subscription) {
        LIST_IDS(
            scan,
            "SELECT event FROM deliveries INDEXED BY deliveries_lost_by_subscription"
            " WHERE phase >= 7 AND subscription = ?4 AND phase = ?5 AND event BETWEEN ?1 AND ?2",
            INT(subscription), INT(phase));
    } else {
        LIST_IDS(scan,
                 "SELECT DISTINCT event FROM deliveries INDEXED BY deliveries_lost"
                 " WHERE phase >= 7 AND phase = ?4 AND event BETWEEN ?1 AND ?2",
                 INT(phase));
    }
}

static void gather_if_wanted(void *context, const struct delivery *delivery,
                             const struct remarks *remarks G_GNUC_UNUSED)
{
    const struct scan *scan = context;
    const struct search *search = scan->search;
    if (delivery->event >= scan->low && delivery->event <= scan->high &&
        (!search->subscription || search->subscription == delivery->subscription) &&
        (search->state == STATE_PENDING || delivery_is_scheduled(delivery)))
        g_array_append_val(scan->list, delivery->event);
}

/* The unfinished whose rows do not say so: those with none yet, and those that have come due. */
static void gather_strays(struct scan *scan)
{
    const struct search *search = scan->search;
    if (search->state == STATE_PENDING || search->state == STATE_SCHEDULED)
        queues_visit_unwritten(scan->store, gather_if_wanted, scan);
    if (search->state == STATE_PENDING && !search->subscription)
        LIST_IDS(scan,
                 "SELECT DISTINCT event FROM pending INDEXED BY pending_scheduled"
                 " WHERE state = 6 AND position <= ?4 AND +event BETWEEN ?1 AND ?2",
                 INT(clock_wall_ms()));
}

static bool offer_state(struct scan *scan)
{
    const struct search *search = scan->search;
    if (search->state == STATE_UNMATCHED) {
        gather_term(scan, TERM_ROUTE, (struct value)INT(0));
    } else if (search->state != STATE_COMPLETED) {
        gather_rows_in_state(scan, search->subscription);
        gather_strays(scan);
    } else if (store_count_deliveries(scan->store, search->subscription).completed) {
        /* Success has no index, but a backlog that has not been tried has no rows here. */
        LIST_IDS(scan, "SELECT DISTINCT event FROM deliveries WHERE event BETWEEN ?1 AND ?2");
    }
    return offer(scan);
}

static bool offer_subscription(struct scan *scan)
{
    gather_term(scan, TERM_ROUTE, (struct value)INT(scan->search->subscription));
    /* Deliveries that a replay or a fallback added are not among their events' routes. */
    LIST_IDS(scan,
             "SELECT event FROM deliveries INDEXED BY deliveries_unrouted"
             " WHERE unrouted = 1 AND subscription = ?4 AND event BETWEEN ?1 AND ?2",
             INT(scan->search->subscription));
    return offer(scan);
}

static bool offer_text(struct scan *scan, enum term_kind kind, const char *text)
{
    if (!text)
        return false;
    gather_term(scan, kind, (struct value)TEXT(text));
    return offer(scan);
}

/* The subscriptions with deliveries in the state, less those of other tenants. NULL if too many. */
static GArray *subscriptions_in_state(const struct scan *scan)
{
    g_autoptr(GArray) tallies = tallies_list(store_tallies(scan->store));
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (guint i = 0, considered = 0; i < tallies->len; i++) {
        const struct tally *tally = &g_array_index(tallies, struct tally, i);
        if (!(scan->search->state == STATE_FAILED ? tally->failed : tally_backlog(tally)))
            continue;
        if (!SCALAR(scan->store, "SELECT 1 FROM resources WHERE id = ? AND tenant NOT IN (?, ?)",
                    INT(tally->subscription), TEXT(scan->search->tenant), TEXT(EVERY_TENANT)))
            g_array_append_val(ids, tally->subscription);
        if (++considered > CONSIDERED_SUBSCRIPTIONS_MAX || ids->len > MERGED_SUBSCRIPTIONS_MAX)
            return NULL;
    }
    return g_steal_pointer(&ids);
}

/* For a healthy tenant with a long history, beside another with a long backlog. */
static void offer_tenant_in_state(struct scan *scan)
{
    const struct search *search = scan->search;
    bool tallied = search->state == STATE_FAILED || !state_is_final(search->state);
    g_autoptr(GArray) subscriptions =
        search->tenant && !search->subscription && tallied ? subscriptions_in_state(scan) : NULL;
    if (!subscriptions)
        return;
    for (guint i = 0; i < subscriptions->len; i++)
        gather_rows_in_state(scan, g_array_index(subscriptions, int64_t, i));
    gather_strays(scan);
    offer(scan);
}

static void choose(struct scan *scan)
{
    const struct search *search = scan->search;
    bool state_suffices = search->state && search->state != STATE_COMPLETED;
    if (offer_text(scan, TERM_KEY, search->key) || (search->state && offer_state(scan)) ||
        (search->subscription && !state_suffices && offer_subscription(scan)) ||
        offer_text(scan, TERM_TYPE, search->type) || offer_text(scan, TERM_TENANT, search->tenant))
        return;
    offer_tenant_in_state(scan);
    if (scan->has_best)
        return;
    LIST_IDS(scan, "SELECT id FROM events WHERE id BETWEEN ?1 AND ?2");
    offer(scan);
}

size_t store_find_candidates(struct store *store, const struct search *search, int64_t cursor,
                             int64_t *ids, size_t limit)
{
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof *ids);
    struct scan scan = {store, search,     id_floor(search->since_ms), INT64_MAX, limit,
                        list,  .best = ids};
    if (search->until_ms) {
        int64_t lead_ms = SCALAR(store, "SELECT id_lead FROM meta");
        scan.high = id_floor(search->until_ms + MAX(lead_ms, USUAL_ID_LEAD_MS));
    }
    if (cursor && search->oldest_first)
        scan.low = MAX(scan.low, cursor + 1);
    else if (cursor)
        scan.high = MIN(scan.high, cursor - 1);
    choose(&scan);
    for (size_t i = 0; i < scan.count; i++)
        store_foresee_history(store, ids[i]);
    return scan.count;
}

struct oldest {
    const int64_t *subscriptions;
    size_t count;
    int64_t *events;
};

static void note_unwritten(void *context, const struct delivery *delivery,
                           const struct remarks *remarks G_GNUC_UNUSED)
{
    const struct oldest *oldest = context;
    if (delivery_is_scheduled(delivery))
        return;
    for (size_t i = 0; i < 2; i++) {
        const int64_t *wanted =
            bsearch(i ? &delivery->subscription : &(int64_t){0}, oldest->subscriptions,
                    oldest->count, sizeof *wanted, compare_ids);
        int64_t *event = wanted ? &oldest->events[wanted - oldest->subscriptions] : NULL;
        if (event && (!*event || delivery->event < *event))
            *event = delivery->event;
    }
}

void store_find_oldest(struct store *store, const int64_t *subscriptions, size_t count,
                       int64_t *events)
{
    static const struct search search = {.state = STATE_PENDING, .oldest_first = true};
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof *events);
    bool all_written = true;
    for (size_t i = 0; i < count; i++) {
        struct scan scan = {store, &search, 0, INT64_MAX, 1, list, .best = &events[i]};
        events[i] = 0;
        gather_rows_in_state(&scan, subscriptions[i]);
        all_written &= !offer(&scan) && queues_have(store, &(struct delivery){.event = events[i]});
    }
    if (!all_written)
        queues_visit_unwritten(store, note_unwritten,
                               &(struct oldest){subscriptions, count, events});
}
