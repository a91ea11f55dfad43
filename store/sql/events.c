#include "store/sql/events.h"

#include "core/clock.h"
#include "core/id.h"
#include "store/sql/queues.h"
#include "store/sql/resources.h"
#include "store/sql/tally_log.h"

#include <xxhash.h>

static const char select_event[] = SELECT_EVENTS "WHERE id = ?";
static const char select_short_payload[] = "SELECT " SHORT_BODY " FROM payloads WHERE event = ?";

int64_t *copy_ids(const void *ids, size_t count)
{
    int64_t *copy = g_memdup2(ids, count * sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = GINT64_TO_LE(copy[i]);
    return copy;
}

int32_t payload_checksum(struct span payload)
{
    return (int32_t)XXH3_64bits(payload.data, payload.size);
}

void store_add_event(struct store *store, struct event *event)
{
    event->id = store->last_event = store->last_id = id_after(store->last_id, event->created_ms);
    queues_note_event(store, event);

    /* A search by time turns its end into an id, and must allow for ids that ran ahead. */
    int64_t lead_ms = id_time_ms(event->id) - event->created_ms;
    if (lead_ms > USUAL_ID_LEAD_MS)
        WRITE(store, "UPDATE meta SET id_lead = ?1 WHERE id_lead < ?1", INT(lead_ms));

    g_autofree int64_t *routes = copy_ids(event->routes, event->route_count);
    struct span route_bytes = {(const char *)routes, event->route_count * sizeof *routes};
    GATHER(store, "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, 0, 0, ?, ?, ?, ?, ?, ?, ?, ?)",
           INT(event->id), INT(event->created_ms), INT(event->deliver_ms), INT(event->expires_ms),
           INT(event->priority), INT(event->hops), INT(event->test), INT(event->fingerprint),
           TEXT(event->tenant), TEXT(event->type), TEXT(event->key), TEXT(event->content_type),
           TEXT(event->idempotency_key), TEXT(event->attributes), BLOB(route_bytes));
    GATHER(store, "INSERT INTO payloads VALUES (?, ?, ?)", INT(event->id),
           INT(payload_checksum(event_payload(event))), BLOB(event_payload(event)));
    store->used_bytes += EVENT_BYTES + (int64_t)event->payload_size;
    if (!store->failed)
        store->driver->index(store, event);
}

/* Reads the first columns of SELECT_EVENTS, and returns how many. */
static int read_times(struct event *event, struct rows *rows)
{
    int column = 0;
    event->id = column_integer(rows, column++);
    event->created_ms = column_integer(rows, column++);
    event->deliver_ms = column_integer(rows, column++);
    event->expires_ms = column_integer(rows, column++);
    event->priority = (enum priority)column_integer(rows, column++);
    return column;
}

static void read_routes(struct event *event, struct rows *rows, int column)
{
    struct span routes = column_span(rows, column);
    event->route_count = routes.size / sizeof *event->routes;
    event->routes = copy_ids(routes.data, event->route_count);
}

struct event *event_from_row(struct rows *rows)
{
    struct event *event = event_new();
    int column = read_times(event, rows);
    event->hops = (int)column_integer(rows, column++);
    event->test = column_integer(rows, column++);
    event->erased = column_integer(rows, column++);
    event->cancelled = column_integer(rows, column++);
    event->fingerprint = column_integer(rows, column++);
    event->tenant = g_strdup(column_text(rows, column++));
    event->type = g_strdup(column_text(rows, column++));
    event->key = g_strdup(column_text(rows, column++));
    event->content_type = g_strdup(column_text(rows, column++));
    event->idempotency_key = g_strdup(column_text(rows, column++));
    event->attributes = g_strdup(column_text(rows, column++));

    read_routes(event, rows, column);
    return event;
}

void store_foresee_event(struct store *store, int64_t id)
{
    FORESEE(store, select_event, INT(id));
    FORESEE(store, select_short_payload, INT(id));
}

struct rows *events_query_payload(struct store *store, int64_t id)
{
    return QUERY(store, "SELECT body FROM payloads WHERE event = ?", INT(id));
}

static void read_payload(struct store *store, struct event *event)
{
    ROWS rows = sql_is_remote(store) ? RECALL(store, select_short_payload, INT(event->id)) : NULL;
    if (!rows || !rows_next(rows) || !column_span(rows, 0).size) {
        rows_release(&rows);
        rows = events_query_payload(store, event->id);
        if (!rows_next(rows))
            return;
    }
    event_set_payload(event, column_span(rows, 0));
}

struct event *store_get_event(struct store *store, int64_t id, bool with_payload)
{
    ROWS rows = RECALL(store, select_event, INT(id));
    if (!rows_next(rows))
        return NULL;
    struct event *event = event_from_row(rows);
    if (with_payload)
        read_payload(store, event);
    return event;
}

/* Ahead of deleting the payloads in this range, and perhaps their events. */
static void uncount_bytes(struct store *store, int64_t first, int64_t last, int64_t event_bytes)
{
    if (sql_is_remote(store))
        store->used_bytes -=
            SCALAR(store,
                   "SELECT (SELECT count(*) * ?3 FROM events WHERE id BETWEEN ?1 AND ?2) +"
                   " coalesce(sum(length(body)), 0) FROM payloads WHERE event BETWEEN ?1 AND ?2",
                   INT(first), INT(last), INT(event_bytes));
}

void store_mark_cancelled(struct store *store, int64_t id)
{
    WRITE(store, "UPDATE events SET cancelled = 1 WHERE id = ?", INT(id));
}

void store_erase_payload(struct store *store, int64_t id)
{
    uncount_bytes(store, id, id, 0);
    WRITE(store, "UPDATE events SET erased = 1 WHERE id = ?", INT(id));
    WRITE(store, "DELETE FROM payloads WHERE event = ?", INT(id));
    WRITE(store, "UPDATE attempts SET response = NULL WHERE event = ?", INT(id));
    WRITE(
        store,
        "UPDATE deliveries SET result = NULL, result_cut = 0, sole_response = NULL WHERE event = ?",
        INT(id));
}

static void uncount_deliveries(struct store *store, int64_t first, int64_t last)
{
    ROWS rows =
        QUERY(store, "SELECT subscription, phase FROM deliveries WHERE event BETWEEN ? AND ?",
              INT(first), INT(last));
    while (rows_next(rows)) {
        struct delivery delivery = {.phase = (enum phase)column_integer(rows, 1)};
        tallies_move(tally_log_changes(store), column_integer(rows, 0), delivery_state(&delivery),
                     STATE_ANY);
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
    uncount_bytes(store, first, last, EVENT_BYTES);
    if (SCALAR(store, "SELECT 1 FROM pins LIMIT 1"))
        WRITE(store,
              "DELETE FROM pins WHERE event BETWEEN ?1 AND ?2 OR (event, subscription) IN"
              " (SELECT previous, subscription FROM deliveries WHERE event BETWEEN ?1 AND ?2)",
              INT(first), INT(last));
    for (size_t i = 0; i < G_N_ELEMENTS(statements); i++)
        WRITE(store, statements[i], INT(first), INT(last));
    if (store->driver->unindex)
        store->driver->unindex(store, first, last);
}

struct walk walk_begin(struct store *store, int64_t first)
{
    struct walk walk = {
        store,
        STREAM(store,
               "SELECT id, created, deliver, expires, priority, routes FROM events WHERE id >= ? "
               "ORDER BY id",
               INT(first)),
        .deliveries = STREAM(store,
                             "SELECT event, subscription, phase, updated FROM deliveries"
                             " WHERE event >= ? ORDER BY event, subscription",
                             INT(first)),
    };
    walk.at_delivery = rows_next(walk.deliveries);
    return walk;
}

/* Takes in the event's rows, and drops the routes that have one. Both ascend. */
static void walk_deliveries(struct walk *walk)
{
    struct event *event = &walk->event;
    size_t next = 0, kept = 0;
    walk->finished_ms = event->created_ms;
    for (; walk->at_delivery && column_integer(walk->deliveries, 0) <= event->id;
         walk->at_delivery = rows_next(walk->deliveries)) {
        int64_t subscription = column_integer(walk->deliveries, 1);
        for (; next < event->route_count && event->routes[next] <= subscription; next++)
            if (event->routes[next] < subscription)
                event->routes[kept++] = event->routes[next];
        bool final = column_integer(walk->deliveries, 2) >= PHASE_COMPLETED;
        int64_t finished_ms = final ? column_integer(walk->deliveries, 3) : NEVER;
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
    if (!rows_next(walk->events))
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
    ROWS pins = STREAM(store, "SELECT event FROM pins WHERE event >= ? ORDER BY event", INT(first));
    for (size_t i = 0; i < count && rows_next(pins);) {
        while (i < count && ages[i].id < column_integer(pins, 0))
            i++;
        if (i < count && ages[i].id == column_integer(pins, 0))
            ages[i].finished_ms = NEVER;
    }
    return count;
}
