#include "store/log.h"

#include "store/sqlite/database.h"

struct log_bounds store_log_bounds(struct store *store)
{
    return (struct log_bounds){SCALAR(store, "SELECT pruned_through FROM meta"),
                               SCALAR(store, "SELECT max(id) FROM events")};
}

void store_note_pruned(struct store *store, int64_t id)
{
    EXECUTE(store, "UPDATE meta SET pruned_through = ?1 WHERE pruned_through < ?1", INT(id));
}

static struct event borrow_event(sqlite3_stmt *rows)
{
    return (struct event){
        .id = sqlite3_column_int64(rows, 0),
        .created_ms = sqlite3_column_int64(rows, 1),
        .test = sqlite3_column_int(rows, 2),
        .erased = sqlite3_column_int(rows, 3),
        .tenant = (char *)column_text(rows, 4),
        .type = (char *)column_text(rows, 5),
        .key = (char *)column_text(rows, 6),
        .content_type = (char *)column_text(rows, 7),
    };
}

/* Steps `*rows` to the event's payload, or seeks it if they are not open. */
static void borrow_payload(struct store *store, sqlite3_stmt **rows, struct event *event)
{
    if (!*rows)
        *rows = QUERY(store, "SELECT event, body FROM payloads WHERE event >= ? ORDER BY event",
                      INT(event->id));
    if (database_next(store, *rows) && sqlite3_column_int64(*rows, 0) == event->id) {
        struct span body = column_span(*rows, 1);
        event->payload = body.size ? (char *)body.data : "";
        event->payload_size = body.size;
        return;
    }
    /* In a damaged file, an event must not get the payload of the next. */
    event->erased = true;
    sqlite3_reset(g_steal_pointer(rows));
}

bool store_read_log(struct store *store, int64_t *position, int64_t end, size_t effort,
                    const struct log_visitor *visitor)
{
    ROWS events = QUERY(store,
                        "SELECT id, created, test, erased, tenant, type, key, content_type"
                        " FROM events WHERE id > ? AND id < ? ORDER BY id",
                        INT(*position), INT(end));
    ROWS payloads = NULL;
    for (bool open = true; database_next(store, events); effort--) {
        if (!open || effort == 0)
            return true;
        struct event event = borrow_event(events);
        *position = event.id;
        if (!visitor->wants(visitor->context, &event)) {
            /* Stepping over a payload would read all of it. */
            sqlite3_reset(g_steal_pointer(&payloads));
            continue;
        }
        if (!event.erased)
            borrow_payload(store, &payloads, &event);
        open = visitor->take(visitor->context, &event);
    }
    return false;
}
