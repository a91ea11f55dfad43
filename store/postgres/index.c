/* Finding events. PostgreSQL keeps the indexes for this itself. */
#include "store/postgres/postgres.h"
#include "store/sql/events.h"

static const char select_keyed[] =
    SELECT_EVENTS "WHERE tenant = ? AND idempotency_key = ? ORDER BY id DESC LIMIT 1";

void postgres_foresee_key(struct store *store, const char *tenant, const char *idempotency_key)
{
    FORESEE(store, select_keyed, TEXT(tenant), TEXT(idempotency_key));
}

struct event *postgres_find_keyed_event(struct store *store, const char *tenant,
                                        const char *idempotency_key, int64_t since_ms)
{
    ROWS rows = RECALL(store, select_keyed, TEXT(tenant), TEXT(idempotency_key));
    g_autoptr(event_t) event = rows_next(rows) ? event_from_row(rows) : NULL;
    return event && event->created_ms >= since_ms ? g_steal_pointer(&event) : NULL;
}

void postgres_index(struct store *store, const struct event *event)
{
    if (event->idempotency_key)
        FORGET(store, select_keyed, TEXT(event->tenant), TEXT(event->idempotency_key));
}

/* clang-format off */

/* In these, ?1 and ?2 are the range, ?3 the limit, ?4 what is wanted and ?5 that as a route. */
#define FIRST(column, from, order)                                                                 \
    "(SELECT " column " FROM " from " AND " column " BETWEEN ?1 AND ?2"                            \
    " ORDER BY 1" order " LIMIT ?3)"
#define BY_COLUMN(column, order) FIRST("id", "events WHERE " column " = ?4", order)
#define UNMATCHED(order) FIRST("id", "events WHERE routes IS NULL", order)

/* A delivery has a row of its own, or stands in a queue as it began, or is among the newest. */
#define READY(queue, order)                                                                        \
    FIRST("event", "pending WHERE subscription = ?4 AND position = 0 AND queue = " #queue, order)  \
    " UNION ALL "
#define ROUTED(order)                                                                              \
    "SELECT DISTINCT * FROM (" READY(0, order) READY(1, order) READY(2, order)                     \
    FIRST("event", "pending WHERE subscription = ?4 AND state > 0 AND state = 6 AND queue > 2", order)           \
    " UNION ALL " FIRST("event", "deliveries WHERE subscription = ?4", order) " UNION ALL "        \
    FIRST("id", "events WHERE id > (SELECT written_through FROM meta)"                             \
                " AND position(?5 IN routes) > 0", order)                                          \
    ") a ORDER BY 1" order " LIMIT ?3"

#define SEARCHES(order)                                                                            \
    {                                                                                              \
        [TERM_TENANT] = BY_COLUMN("tenant", order), [TERM_TYPE] = BY_COLUMN("type", order),        \
        [TERM_KEY] = BY_COLUMN("key", order), [TERM_ROUTE] = ROUTED(order),                        \
        [TERM_KINDS] = UNMATCHED(order),                                                           \
    }

/* clang-format on */

size_t postgres_find_events(struct store *store, enum term_kind kind, struct value wanted,
                            struct id_range range, int64_t *ids, size_t limit)
{
    static const char *const searches[2][TERM_KINDS + 1] = {SEARCHES(" DESC"), SEARCHES("")};
    int64_t route = GINT64_TO_LE(wanted.integer);
    struct span route_bytes = {(const char *)&route, sizeof route};
    const char *sql = searches[range.ascending][kind == TERM_ROUTE && !route ? TERM_KINDS : kind];
    return rows_integers(QUERY(store, sql, INT(range.low), INT(range.high), INT((int64_t)limit),
                               wanted, BLOB(route_bytes)),
                         ids);
}
