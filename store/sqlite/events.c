#include "store/sqlite/events.h"

#include "core/clock.h"
#include "core/id.h"
#include "store/sqlite/queues.h"
#include "store/sqlite/resources.h"
#include "store/sqlite/tally_log.h"
#include "store/sqlite/terms.h"

int64_t *copy_ids(const void *ids, size_t count)
{
    int64_t *copy = g_memdup2(ids, count * sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = GINT64_TO_LE(copy[i]);
    return copy;
}

void store_add_event(struct store *store, struct event *event)
{
    event->id = store->last_event = store->last_id = id_after(store->last_id, event->created_ms);
    queues_note_event(store, event);

    /* A search by time turns its end into an id, and must allow for ids that ran ahead. */
    int64_t lead_ms = id_time_ms(event->id) - event->created_ms;
    if (lead_ms > USUAL_ID_LEAD_MS)
        EXECUTE(store, "UPDATE meta SET id_lead = ?1 WHERE id_lead < ?1", INT(lead_ms));

    g_autofree int64_t *routes = copy_ids(event->routes, event->route_count);
    struct span route_bytes = {(const char *)routes, event->route_count * sizeof *routes};
    EXECUTE(store, "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, 0, 0, ?, ?, ?, ?, ?, ?, ?, ?)",
            INT(event->id), INT(event->created_ms), INT(event->deliver_ms), INT(event->expires_ms),
            INT(event->priority), INT(event->hops), INT(event->test), INT(event->fingerprint),
            TEXT(event->tenant), TEXT(event->type), TEXT(event->key), TEXT(event->content_type),
            TEXT(event->idempotency_key), TEXT(event->attributes), BLOB(route_bytes));
    EXECUTE(store, "INSERT INTO payloads VALUES (?, ?)", INT(event->id),
            BLOB(event_payload(event)));
    if (!store->failed)
        terms_add(store, event);
}

/* Reads the first columns of SELECT_EVENTS, and returns how many. */
static int read_times(struct event *event, sqlite3_stmt *rows)
{
    int column = 0;
    event->id = sqlite3_column_int64(rows, column++);
    event->created_ms = sqlite3_column_int64(rows, column++);
    event->deliver_ms = sqlite3_column_int64(rows, column++);
    event->expires_ms = sqlite3_column_int64(rows, column++);
    event->priority = (enum priority)sqlite3_column_int(rows, column++);
    return column;
}

static void read_routes(struct event *event, sqlite3_stmt *rows, int column)
{
    struct span routes = column_span(rows, column);
    event->route_count = routes.size / sizeof *event->routes;
    event->routes = copy_ids(routes.data, event->route_count);
}

struct event *event_from_row(sqlite3_stmt *rows)
{
    struct event *event = event_new();
    int column = read_times(event, rows);
    event->hops = sqlite3_column_int(rows, column++);
    event->test = sqlite3_column_int(rows, column++);
    event->erased = sqlite3_column_int(rows, column++);
    event->cancelled = sqlite3_column_int(rows, column++);
    event->fingerprint = sqlite3_column_int64(rows, column++);
    event->tenant = g_strdup(column_text(rows, column++));
    event->type = g_strdup(column_text(rows, column++));
    event->key = g_strdup(column_text(rows, column++));
    event->content_type = g_strdup(column_text(rows, column++));
    event->idempotency_key = g_strdup(column_text(rows, column++));
    event->attributes = g_strdup(column_text(rows, column++));

    read_routes(event, rows, column);
    return event;
}

struct event *store_get_event(struct store *store, int64_t id, bool with_payload)
{
    ROWS rows = QUERY(store, SELECT_EVENTS "WHERE id = ?", INT(id));
    if (!database_next(store, rows))
        return NULL;
    struct event *event = event_from_row(rows);
    if (!with_payload)
        return event;

    ROWS payload = QUERY(store, "SELECT body FROM payloads WHERE event = ?", INT(id));
    if (database_next(store, payload))
        event_set_payload(event, column_span(payload, 0));
    return event;
}

void store_mark_cancelled(struct store *store, int64_t id)
{
    EXECUTE(store, "UPDATE events SET cancelled = 1 WHERE id = ?", INT(id));
}

void store_erase_payload(struct store *store, int64_t id)
{
    EXECUTE(store, "UPDATE events SET erased = 1 WHERE id = ?", INT(id));
    EXECUTE(store, "DELETE FROM payloads WHERE event = ?", INT(id));
    EXECUTE(store, "UPDATE attempts SET response = NULL WHERE event = ?", INT(id));
    EXECUTE(
        store,
        "UPDATE deliveries SET result = NULL, result_cut = 0, sole_response = NULL WHERE event = ?",
        INT(id));
}

static void uncount_deliveries(struct store *store, int64_t first, int64_t last)
{
    ROWS rows =
        QUERY(store, "SELECT subscription, phase FROM deliveries WHERE event BETWEEN ? AND ?",
              INT(first), INT(last));
    while (database_next(store, rows)) {
        struct delivery delivery = {.phase = (enum phase)sqlite3_column_int(rows, 1)};
        tallies_move(tally_log_changes(store), sqlite3_column_int64(rows, 0),
                     delivery_state(&delivery), STATE_ANY);
    }
}

void store_delete_events(struct store *store, int64_t first, int64_t last)
{
    static const char *const statements[] = {
        "DELETE FROM events WHERE id BETWEEN ? AND ?",
        "DELETE FROM payloads WHERE event BETWEEN ? AND ?",
        "DELETE FROM deliveries WHERE event BETWEEN ? AND ?",
        "DELETE FROM attempts WHERE event BETWEEN ? AND ?",
        "DELETE FROM storms WHERE event BETWEEN ? AND ?",
    };
    resources_keep_last_id(store);
    /* Otherwise a late response could make a row for a delivery that is gone. */
    queues_write(store, last);
    uncount_deliveries(store, first, last);
    if (SCALAR(store, "SELECT 1 FROM pins LIMIT 1"))
        EXECUTE(store,
                "DELETE FROM pins WHERE event BETWEEN ?1 AND ?2 OR (event, subscription) IN"
                " (SELECT previous, subscription FROM deliveries WHERE event BETWEEN ?1 AND ?2)",
                INT(first), INT(last));
    for (size_t i = 0; i < G_N_ELEMENTS(statements); i++)
        EXECUTE(store, statements[i], INT(first), INT(last));
    terms_prune(store, first, last);
}

struct walk walk_begin(struct store *store, int64_t first)
{
    struct walk walk = {
        store,
        QUERY(store,
              "SELECT id, created, deliver, expires, priority, routes FROM events WHERE id >= ? "
              "ORDER BY id",
              INT(first)),
        .deliveries = QUERY(store,
                            "SELECT event, subscription, phase, updated FROM deliveries"
                            " WHERE event >= ? ORDER BY event, subscription",
                            INT(first)),
    };
    walk.at_delivery = database_next(store, walk.deliveries);
    return walk;
}

/* Takes in the event's rows, and drops the routes that have one. Both ascend. */
static void walk_deliveries(struct walk *walk)
{
    struct event *event = &walk->event;
    size_t next = 0, kept = 0;
    walk->finished_ms = event->created_ms;
    for (; walk->at_delivery && sqlite3_column_int64(walk->deliveries, 0) <= event->id;
         walk->at_delivery = database_next(walk->store, walk->deliveries)) {
        int64_t subscription = sqlite3_column_int64(walk->deliveries, 1);
        for (; next < event->route_count && event->routes[next] <= subscription; next++)
            if (event->routes[next] < subscription)
                event->routes[kept++] = event->routes[next];
        bool final = sqlite3_column_int(walk->deliveries, 2) >= PHASE_COMPLETED;
        int64_t finished_ms = final ? sqlite3_column_int64(walk->deliveries, 3) : NEVER;
        walk->finished_ms = MAX(walk->finished_ms, finished_ms);
    }
    while (next < event->route_count)
        event->routes[kept++] = event->routes[next++];
    event->route_count = kept;
    if (kept)
        walk->finished_ms = NEVER;
}

bool walk_next(struct walk *walk)
{
    if (!database_next(walk->store, walk->events))
        return false;
    struct event *event = &walk->event;
    g_free(event->routes);
    read_routes(event, walk->events, read_times(event, walk->events));
    walk_deliveries(walk);
    return true;
}

void walk_end(struct walk *walk)
{
    rows_release(&walk->events);
    rows_release(&walk->deliveries);
    g_free(walk->event.routes);
}

size_t store_read_ages(struct store *store, int64_t first, struct event_age *ages, size_t limit)
{
    WALK walk = walk_begin(store, first);
    size_t count = 0;
    while (count < limit && walk_next(&walk))
        ages[count++] = (struct event_age){walk.event.id, walk.event.created_ms, walk.finished_ms};
    ROWS pins = QUERY(store, "SELECT event FROM pins WHERE event >= ? ORDER BY event", INT(first));
    for (size_t i = 0; i < count && database_next(store, pins);) {
        while (i < count && ages[i].id < sqlite3_column_int64(pins, 0))
            i++;
        if (i < count && ages[i].id == sqlite3_column_int64(pins, 0))
            ages[i].finished_ms = NEVER;
    }
    return count;
}
