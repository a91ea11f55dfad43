#include "store/log.h"

#include "store/sql/events.h"

/* Stepping over a payload reads it, so past a few it is quicker to seek. */
enum { SKIPPED_MAX = 8 };

struct log_bounds store_log_bounds(struct store *store)
{
    return (struct log_bounds){SCALAR(store, "SELECT pruned_through FROM meta"),
                               SCALAR(store, "SELECT max(id) FROM events")};
}

void store_note_pruned(struct store *store, int64_t id)
{
    WRITE(store, "UPDATE meta SET pruned_through = ?1 WHERE pruned_through < ?1", INT(id));
}

static struct event borrow_event(struct rows *rows)
{
    return (struct event){
        .id = column_integer(rows, 0),
        .created_ms = column_integer(rows, 1),
        .test = column_integer(rows, 2),
        .erased = column_integer(rows, 3),
        .tenant = (char *)column_text(rows, 4),
        .type = (char *)column_text(rows, 5),
        .key = (char *)column_text(rows, 6),
        .content_type = (char *)column_text(rows, 7),
        .attributes = (char *)column_text(rows, 8),
    };
}

struct payloads {
    struct rows *stream; /* NULL until it is needed */
    struct rows *single; /* for one that is too long for the stream */
    int skipped;
};

static void payloads_release(struct payloads *payloads)
{
    rows_release(&payloads->single);
    rows_release(&payloads->stream);
}

static void borrow_payload(struct store *store, struct payloads *payloads, struct event *event)
{
    rows_release(&payloads->single);
    if (payloads->skipped > SKIPPED_MAX)
        rows_release(&payloads->stream);
    payloads->skipped = 0;
    if (!payloads->stream)
        payloads->stream = STREAM(
            store, "SELECT event, " SHORT_BODY " FROM payloads WHERE event >= ? ORDER BY event",
            INT(event->id));
    int64_t reached = 0;
    while (reached < event->id && rows_next(payloads->stream))
        reached = column_integer(payloads->stream, 0);
    /* In a damaged file, an event must not get the payload of the next. */
    if (reached != event->id) {
        event->erased = true;
        rows_release(&payloads->stream);
        return;
    }
    struct span body = column_span(payloads->stream, 1);
    if (!body.size && rows_next(payloads->single = events_query_payload(store, event->id)))
        body = column_span(payloads->single, 0);
    event->payload = body.size ? (char *)body.data : "";
    event->payload_size = body.size;
}

bool store_read_log(struct store *store, int64_t *position, int64_t end, size_t effort,
                    const struct log_visitor *visitor)
{
    ROWS events = STREAM(store,
                         "SELECT id, created, test, erased, tenant, type, key, content_type,"
                         " attributes"
                         " FROM events WHERE id > ? AND id < ? ORDER BY id",
                         INT(*position), INT(end));
    __attribute__((cleanup(payloads_release))) struct payloads payloads = {0};
    for (bool open = true; rows_next(events); effort--) {
        if (!open || effort == 0)
            return true;
        struct event event = borrow_event(events);
        *position = event.id;
        if (!visitor->wants(visitor->context, &event)) {
            payloads.skipped++;
            continue;
        }
        if (!event.erased)
            borrow_payload(store, &payloads, &event);
        open = visitor->take(visitor->context, &event);
    }
    return false;
}
