/* Deliveries, their places in the queues, and their attempts. */
#include "store/sqlite/database.h"

#define SELECT_DELIVERIES                                                                          \
    "SELECT event, subscription, version, phase, priority, attempts, attempts_before, polls,"      \
    " started, due, deadline, expires, updated, chain, chained, unrouted, lease"

enum { FIRST_REMARK_COLUMN = 17 };

static struct delivery delivery_from_row(sqlite3_stmt *rows)
{
    return (struct delivery){
        .event = sqlite3_column_int64(rows, 0),
        .subscription = sqlite3_column_int64(rows, 1),
        .version = sqlite3_column_int(rows, 2),
        .phase = (enum phase)sqlite3_column_int(rows, 3),
        .priority = (enum priority)sqlite3_column_int(rows, 4),
        .attempts = sqlite3_column_int(rows, 5),
        .attempts_before = sqlite3_column_int(rows, 6),
        .polls = sqlite3_column_int(rows, 7),
        .started_ms = sqlite3_column_int64(rows, 8),
        .due_ms = sqlite3_column_int64(rows, 9),
        .deadline_ms = sqlite3_column_int64(rows, 10),
        .expires_ms = sqlite3_column_int64(rows, 11),
        .updated_ms = sqlite3_column_int64(rows, 12),
        .chain = sqlite3_column_int64(rows, 13),
        .chained = sqlite3_column_int(rows, 14),
        .unrouted = sqlite3_column_int(rows, 15),
        .lease_ms = sqlite3_column_int64(rows, 16),
    };
}

static struct remarks remarks_from_row(sqlite3_stmt *rows)
{
    return (struct remarks){
        .result_cut = sqlite3_column_int(rows, FIRST_REMARK_COLUMN),
        .error = column_text(rows, FIRST_REMARK_COLUMN + 1),
        .poll_url = column_text(rows, FIRST_REMARK_COLUMN + 2),
        .result = column_span(rows, FIRST_REMARK_COLUMN + 3),
    };
}

bool store_get_delivery(struct store *store, int64_t event_id, int64_t subscription,
                        struct delivery *delivery)
{
    ROWS rows =
        QUERY(store, SELECT_DELIVERIES " FROM deliveries WHERE event = ? AND subscription = ?",
              INT(event_id), INT(subscription));
    if (database_next(store, rows)) {
        *delivery = delivery_from_row(rows);
        return true;
    }
    g_autoptr(event_t) event = store_get_event(store, event_id, false);
    if (!event || !event_has_route(event, subscription))
        return false;
    *delivery = delivery_initial(event, subscription);
    return true;
}

void store_visit_deliveries(struct store *store, const struct event *event, int64_t subscription,
                            delivery_visitor *visit, void *context)
{
    ROWS rows = QUERY(
        store,
        SELECT_DELIVERIES ", result_cut, error, poll_url, result FROM deliveries"
                          " WHERE event = ? AND subscription BETWEEN ? AND ? ORDER BY subscription",
        INT(event->id), INT(subscription), INT(subscription ? subscription : INT64_MAX));

    /* Merges the rows with the routes, which stand for the deliveries that have no row yet. */
    size_t route = 0;
    for (bool more = true; more;) {
        more = database_next(store, rows);
        int64_t stored = more ? sqlite3_column_int64(rows, 1) : INT64_MAX;
        for (; route < event->route_count && event->routes[route] <= stored; route++) {
            int64_t routed = event->routes[route];
            if (routed == stored || (subscription && routed != subscription))
                continue;
            struct delivery initial = delivery_initial(event, routed);
            visit(context, &initial, &(struct remarks){0});
        }
        if (more) {
            struct delivery delivery = delivery_from_row(rows);
            struct remarks remarks = remarks_from_row(rows);
            visit(context, &delivery, &remarks);
        }
    }
}

static bool remove_places(struct store *store, const struct delivery *delivery)
{
    struct place places[PLACES_MAX];
    size_t count = delivery_places(delivery, places);
    for (size_t i = 0; i < count; i++)
        if (!EXECUTE(store,
                     "DELETE FROM pending WHERE subscription = ? AND queue = ? AND position = ?"
                     " AND event = ? AND version = ?",
                     INT(delivery->subscription), INT(places[i].queue), INT(places[i].position),
                     INT(delivery->event), INT(delivery->version)))
            return false;
    return true;
}

static void add_places(struct store *store, const struct delivery *delivery)
{
    struct place places[PLACES_MAX];
    size_t count = delivery_places(delivery, places);
    for (size_t i = 0; i < count; i++)
        EXECUTE(store, "INSERT INTO pending VALUES (?, ?, ?, ?, ?, ?)", INT(delivery->subscription),
                INT(places[i].queue), INT(places[i].position), INT(delivery->event),
                INT(delivery->version), INT(i == 0 ? delivery_state(delivery) : STATE_ANY));
}

bool store_put_delivery(struct store *store, const struct delivery *before,
                        const struct delivery *after, const struct remarks *remarks)
{
    if (before && !remove_places(store, before))
        return false;
    add_places(store, after);
    if (after->version == 0)
        return true;

    EXECUTE(store,
            "INSERT INTO deliveries VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13,"
            " ?14, ?15, ?16, ?21, ?17, ?18, ?19, ?20) ON CONFLICT (event, subscription) DO UPDATE"
            " SET version = ?3, phase = ?4, priority = ?5, attempts = ?6, attempts_before = ?7,"
            " polls = ?8, started = ?9, due = ?10, deadline = ?11, expires = ?12, updated = ?13,"
            " chain = ?14, chained = ?15, lease = ?21,"
            " result_cut = iif(?20 IS NULL, result_cut, ?17),"
            " error = ifnull(?18, error), poll_url = ifnull(?19, poll_url),"
            " result = ifnull(?20, result)",
            INT(after->event), INT(after->subscription), INT(after->version), INT(after->phase),
            INT(after->priority), INT(after->attempts), INT(after->attempts_before),
            INT(after->polls), INT(after->started_ms), INT(after->due_ms), INT(after->deadline_ms),
            INT(after->expires_ms), INT(after->updated_ms), INT(after->chain), INT(after->chained),
            INT(after->unrouted), INT(remarks->result_cut), TEXT(remarks->error),
            TEXT(remarks->poll_url), BLOB(remarks->result), INT(after->lease_ms));
    return true;
}

void store_put_attempt(struct store *store, int64_t event, const struct attempt *attempt)
{
    EXECUTE(store,
            "INSERT INTO attempts VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)"
            " ON CONFLICT (event, subscription, number) DO UPDATE"
            " SET started = min(started, ?4), duration = max(duration, ?5),"
            " status = max(status, ?6), error = ifnull(error, ?7), response = ifnull(response, ?8)",
            INT(event), INT(attempt->subscription), INT(attempt->number), INT(attempt->started_ms),
            INT(attempt->duration_ms), INT(attempt->status), TEXT(attempt->error),
            BLOB(attempt->response));
}

void store_visit_attempts(struct store *store, int64_t event, const struct attempt *after,
                          size_t limit, attempt_visitor *visit, void *context)
{
    ROWS rows =
        QUERY(store,
              "SELECT subscription, number, started, duration, status, error, response"
              " FROM attempts WHERE event = ? AND (started, subscription, number) > (?, ?, ?)"
              " ORDER BY started, subscription, number LIMIT ?",
              INT(event), INT(after->started_ms), INT(after->subscription), INT(after->number),
              INT((int64_t)limit));
    while (database_next(store, rows))
        visit(context, &(struct attempt){
                           .subscription = sqlite3_column_int64(rows, 0),
                           .number = sqlite3_column_int(rows, 1),
                           .started_ms = sqlite3_column_int64(rows, 2),
                           .duration_ms = sqlite3_column_int64(rows, 3),
                           .status = sqlite3_column_int(rows, 4),
                           .error = column_text(rows, 5),
                           .response = column_span(rows, 6),
                       });
}

size_t store_read_queue(struct store *store, int64_t subscription, struct place from,
                        bool backwards, struct place *places, size_t limit)
{
#define SELECT_QUEUE "SELECT position, event FROM pending WHERE subscription = ? AND queue = ? "
    ROWS rows = QUERY(store,
                      backwards ? SELECT_QUEUE "AND (position, event) <= (?, ?)"
                                               " ORDER BY position DESC, event DESC"
                                : SELECT_QUEUE "AND (position, event) >= (?, ?)"
                                               " ORDER BY position, event",
                      INT(subscription), INT(from.queue), INT(from.position), INT(from.event));
    size_t count = 0;
    while (count < limit && database_next(store, rows))
        places[count++] = (struct place){from.queue, sqlite3_column_int64(rows, 0),
                                         sqlite3_column_int64(rows, 1)};
    return count;
}

struct tally store_count_deliveries(struct store *store, int64_t subscription)
{
    struct tally tally = {
        .failed = SCALAR(store,
                         "SELECT count(*) FROM deliveries INDEXED BY deliveries_unusual"
                         " WHERE subscription = ? AND phase >= 6 AND phase = ?",
                         INT(subscription), INT(PHASE_FAILED)),
    };
    ROWS rows = QUERY(store,
                      "SELECT sum(state = ?), sum(state = ?), min(event) FROM pending"
                      " WHERE subscription = ?",
                      INT(STATE_PENDING), INT(STATE_AWAITING), INT(subscription));
    if (database_next(store, rows)) {
        tally.pending = sqlite3_column_int64(rows, 0);
        tally.awaiting = sqlite3_column_int64(rows, 1);
        tally.oldest_event = sqlite3_column_int64(rows, 2);
    }
    return tally;
}
