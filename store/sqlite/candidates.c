/* Choosing the narrowest index for a search. */
#include "core/id.h"
#include "store/sqlite/events.h"
#include "store/sqlite/queues.h"
#include "store/sqlite/terms.h"

struct scan {
    struct store *store;
    const struct search *search;
    int64_t low, high;
    size_t limit;
};

/* Runs `select`, which has ?1 and ?2 for the range of ids, in the search's direction. */
#define SELECT_IDS(scan, ids, select, ...)                                                         \
    database_integers((scan)->store,                                                               \
                      QUERY((scan)->store,                                                         \
                            (scan)->search->oldest_first ? select " ORDER BY 1 LIMIT ?3"           \
                                                         : select " ORDER BY 1 DESC LIMIT ?3",     \
                            INT((scan)->low), INT((scan)->high), INT((int64_t)(scan)->limit),      \
                            __VA_ARGS__),                                                          \
                      ids)

static size_t find_unfinished(const struct scan *scan, int64_t *ids)
{
    const struct search *search = scan->search;
    if (!search->subscription)
        return SELECT_IDS(scan, ids,
                          "SELECT DISTINCT event FROM pending WHERE event BETWEEN ?1 AND ?2"
                          " AND state AND (queue = ?4 OR NOT ?5)",
                          INT(QUEUE_TIMER), INT(search->state == STATE_SCHEDULED));

        /* The first three parts are each in order already, so a long backlog is not sorted. */
#define READY(queue)                                                                               \
    "SELECT event FROM pending WHERE subscription = ?4 AND queue = " #queue " AND position = 0"    \
    " AND event BETWEEN ?1 AND ?2 AND ?6 UNION ALL "
    return SELECT_IDS(
        scan, ids,
        READY(0) READY(1) READY(2) "SELECT event FROM pending WHERE subscription = ?4"
                                   " AND queue > 2 AND event BETWEEN ?1 AND ?2 AND state = ?5",
        INT(search->subscription), INT(search->state), INT(search->state == STATE_PENDING));
}

static size_t find_lost(const struct scan *scan, int64_t *ids)
{
    enum phase phase = scan->search->state == STATE_FAILED ? PHASE_FAILED : PHASE_CANCELLED;
    if (!scan->search->subscription)
        return SELECT_IDS(scan, ids,
                          "SELECT DISTINCT event FROM deliveries INDEXED BY deliveries_lost"
                          " WHERE event BETWEEN ?1 AND ?2 AND phase >= 7 AND phase = ?4",
                          INT(phase));
    return SELECT_IDS(scan, ids,
                      "SELECT event FROM deliveries INDEXED BY deliveries_unusual"
                      " WHERE subscription = ?5 AND event BETWEEN ?1 AND ?2"
                      " AND phase >= 7 AND phase = ?4",
                      INT(phase), INT(scan->search->subscription));
}

static size_t find_in_events(const struct scan *scan, int64_t *ids)
{
    const struct search *search = scan->search;
    int64_t route = GINT64_TO_LE(search->subscription);
    struct span route_bytes = {route ? (const char *)&route : NULL, sizeof route};
    return SELECT_IDS(scan, ids,
                      "SELECT id FROM events WHERE id BETWEEN ?1 AND ?2"
                      " AND (?4 IS NULL OR tenant = ?4) AND (?5 IS NULL OR type = ?5)"
                      " AND (?6 IS NULL OR key = ?6) AND (?7 IS NULL OR instr(routes, ?7))"
                      " AND (NOT ?8 OR routes IS NULL)",
                      TEXT(search->tenant), TEXT(search->type), TEXT(search->key),
                      BLOB(route_bytes), INT(search->state == STATE_UNMATCHED));
}

static bool choose_term(const struct store *store, const struct search *search, struct term *term)
{
    bool busy_tenant = g_strcmp0(search->tenant, DEFAULT_TENANT) == 0;
    if (search->key)
        *term = term_of_text(store, TERM_KEY, search->key);
    else if (search->subscription || search->state == STATE_UNMATCHED)
        *term = term_of_route(store, search->subscription);
    else if (search->type && (!search->tenant || busy_tenant))
        *term = term_of_text(store, TERM_TYPE, search->type);
    else if (search->tenant)
        *term = term_of_text(store, TERM_TENANT, search->tenant);
    else
        return false;
    return true;
}

static size_t find_by_term(const struct scan *scan, struct term term, int64_t *ids)
{
    struct scan recent = *scan;
    int64_t indexed = terms_last_indexed(scan->store);
    recent.low = MAX(scan->low, indexed + 1);

    bool ascending = scan->search->oldest_first;
    size_t count = ascending ? 0 : find_in_events(&recent, ids);
    count += terms_find(scan->store, term, scan->low, scan->high, ascending, ids + count,
                        scan->limit - count);
    recent.limit -= count;
    return ascending ? count + find_in_events(&recent, ids + count) : count;
}

/* Merges `more`, in any order, into the `count` ids found so far. */
static size_t merge(const struct scan *scan, int64_t *ids, size_t count, GArray *more)
{
    g_array_append_vals(more, ids, (guint)count);
    g_array_sort(more, compare_ids);
    size_t kept = 0;
    for (size_t i = 0; i < more->len && kept < scan->limit; i++) {
        int64_t id =
            g_array_index(more, int64_t, scan->search->oldest_first ? i : more->len - 1 - i);
        if (kept == 0 || ids[kept - 1] != id)
            ids[kept++] = id;
    }
    return kept;
}

/* Deliveries that a replay or a fallback added are not among their events' routes. */
static size_t add_unrouted(const struct scan *scan, int64_t *ids, size_t count)
{
    g_autoptr(GArray) more = g_array_sized_new(FALSE, FALSE, sizeof *ids, (guint)scan->limit);
    size_t found = SELECT_IDS(scan, (int64_t *)more->data,
                              "SELECT event FROM deliveries INDEXED BY deliveries_unusual"
                              " WHERE subscription = ?4 AND event BETWEEN ?1 AND ?2 AND unrouted",
                              INT(scan->search->subscription));
    return merge(scan, ids, count, g_array_set_size(more, (guint)found));
}

struct gathering {
    const struct scan *scan;
    GArray *ids;
};

static void gather(void *context, const struct delivery *delivery,
                   const struct remarks *remarks G_GNUC_UNUSED)
{
    const struct gathering *gathering = context;
    const struct scan *scan = gathering->scan;
    if (delivery->event >= scan->low && delivery->event <= scan->high &&
        (!scan->search->subscription || scan->search->subscription == delivery->subscription))
        g_array_append_val(gathering->ids, delivery->event);
}

static size_t add_unwritten(const struct scan *scan, int64_t *ids, size_t count)
{
    g_autoptr(GArray) more = g_array_new(FALSE, FALSE, sizeof *ids);
    queues_visit_unwritten(scan->store, gather, &(struct gathering){scan, more});
    return merge(scan, ids, count, more);
}

size_t store_find_candidates(struct store *store, const struct search *search, int64_t cursor,
                             int64_t *ids, size_t limit)
{
    struct scan scan = {store, search, id_floor(search->since_ms), INT64_MAX, limit};
    if (search->until_ms) {
        int64_t lead_ms = SCALAR(store, "SELECT id_lead FROM meta");
        scan.high = id_floor(search->until_ms + MAX(lead_ms, USUAL_ID_LEAD_MS));
    }
    if (cursor && search->oldest_first)
        scan.low = MAX(scan.low, cursor + 1);
    else if (cursor)
        scan.high = MIN(scan.high, cursor - 1);

    if (!search->key && search->state && !state_is_final(search->state))
        return add_unwritten(&scan, ids, find_unfinished(&scan, ids));
    if (!search->key && (search->state == STATE_FAILED || search->state == STATE_CANCELLED))
        return find_lost(&scan, ids);

    struct term term;
    if (!choose_term(store, search, &term))
        return find_in_events(&scan, ids);
    size_t count = find_by_term(&scan, term, ids);
    return search->subscription ? add_unrouted(&scan, ids, count) : count;
}
