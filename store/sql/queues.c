#include "store/sql/queues.h"

#include "store/sql/events.h"

/* A generation ends when it is both large and old, or very large. */
enum { GENERATION_DELIVERIES = 4096, GENERATION_MS = 500, GENERATION_DELIVERIES_MAX = 16384 };

enum { RESTING_DELIVERIES = 128, REST_MS = 1000, HEAD_ROWS = 256 };

/* The events up to this one have all their rows. */
static int64_t written_through(struct store *store)
{
    if (!store->written_through)
        store->written_through = SCALAR(store, "SELECT written_through FROM meta");
    return store->written_through;
}

bool queues_have(struct store *store, const struct delivery *delivery)
{
    return delivery->version > 0 || delivery->event <= written_through(store);
}

static void write_rows(void *store, const struct delivery *delivery,
                       const struct remarks *remarks G_GNUC_UNUSED)
{
    struct place places[PLACES_MAX];
    size_t count = delivery_places(delivery, places);
    enum state state = delivery_is_scheduled(delivery) ? STATE_SCHEDULED : delivery_state(delivery);
    for (size_t i = 0; i < count; i++)
        GATHER(store, "INSERT INTO pending VALUES (?, ?, ?, ?, ?, ?)", INT(delivery->subscription),
               INT(places[i].queue), INT(places[i].position), INT(delivery->event),
               INT(delivery->version), INT(i == 0 ? state : STATE_ANY));
}

void queues_note_event(struct store *store, const struct event *event)
{
    store->generation_size += MAX(event->route_count, 1);
    store->unwritten_size += MAX(event->route_count, 1);
    store->last_event_ms = clock_steady_ms();
}

void queues_add(struct store *store, const struct delivery *delivery)
{
    if (queues_have(store, delivery))
        write_rows(store, delivery, NULL);
}

bool queues_remove(struct store *store, const struct delivery *delivery)
{
    struct place places[PLACES_MAX];
    size_t count = delivery_places(delivery, places);
    for (size_t i = 0; i < count; i++)
        if (!GATHER(store,
                    "DELETE FROM pending WHERE subscription = ? AND queue = ? AND position = ?"
                    " AND event = ? AND version = ?",
                    INT(delivery->subscription), INT(places[i].queue), INT(places[i].position),
                    INT(delivery->event), INT(delivery->version)))
            return false;
    return true;
}

static void visit_unwritten(struct store *store, int64_t last, delivery_visitor *visit,
                            void *context)
{
    WALK walk = walk_begin(store, written_through(store) + 1);
    while (walk_next(&walk) && walk.event.id <= last) {
        for (size_t i = 0; i < walk.event.route_count; i++) {
            struct delivery initial = delivery_initial(&walk.event, walk.event.routes[i]);
            visit(context, &initial, &(struct remarks){0});
        }
    }
}

void queues_visit_unwritten(struct store *store, delivery_visitor *visit, void *context)
{
    visit_unwritten(store, INT64_MAX, visit, context);
}

void queues_write(struct store *store, int64_t last)
{
    last = MIN(last, store->last_event);
    if (last <= written_through(store))
        return;
    visit_unwritten(store, last, write_rows, store);
    WRITE(store, "UPDATE meta SET written_through = ?", INT(last));
    store->written_through = last;
}

void queues_tend(struct store *store)
{
    /* Every search for what is unfinished has to walk the events that have no rows. */
    if (store->unwritten_size > RESTING_DELIVERIES &&
        clock_steady_ms() - store->last_event_ms > REST_MS) {
        store->unwritten_size = 0;
        queues_write(store, INT64_MAX);
    }
    bool old = clock_steady_ms() - store->generation_ms >= GENERATION_MS;
    if (store->generation_size < (old ? GENERATION_DELIVERIES : GENERATION_DELIVERIES_MAX))
        return;
    /* So many will not finish within moments, and would slow a start after a crash. */
    bool flood = store->generation_size > (size_t)2 * GENERATION_DELIVERIES_MAX;
    queues_write(store, flood ? store->last_event : store->generation_start);
    store->generation_start = store->last_event;
    store->generation_size = 0;
    store->generation_ms = clock_steady_ms();
}

size_t store_read_queue(struct store *store, int64_t subscription, struct place from,
                        bool backwards, struct place *places, size_t limit)
{
    /* A delivery in a chain or a batch has changed, and so has its rows. */
    if (from.queue < QUEUE_CHAIN)
        queues_write(store, INT64_MAX);
#define SELECT_QUEUE "SELECT position, event FROM pending WHERE subscription = ? AND queue = ? "
    ROWS rows = QUERY(store,
                      backwards ? SELECT_QUEUE "AND (position, event) <= (?, ?)"
                                               " ORDER BY position DESC, event DESC LIMIT ?"
                                : SELECT_QUEUE "AND (position, event) >= (?, ?)"
                                               " ORDER BY position, event LIMIT ?",
                      INT(subscription), INT(from.queue), INT(from.position), INT(from.event),
                      INT((int64_t)limit));
    size_t count = 0;
    for (; rows_next(rows); count++) {
        places[count] =
            (struct place){from.queue, column_integer(rows, 0), column_integer(rows, 1)};
        store_foresee_delivery(store, places[count].event, subscription);
    }
    return count;
}

struct heads {
    struct store *store;
    queue_head_visitor *visit;
    void *context;
};

static void visit_places(void *context, const struct delivery *delivery,
                         const struct remarks *remarks G_GNUC_UNUSED)
{
    const struct heads *heads = context;
    struct place places[PLACES_MAX];
    size_t count = delivery_places(delivery, places);
    for (size_t i = 0; i < count; i++)
        heads->visit(heads->context, delivery->subscription, places[i]);
    heads->store->unwritten_size++;
}

void store_visit_queue_heads(struct store *store, queue_head_visitor *visit, void *context)
{
    /* Their rows are left for later, so that a gateway can start on a full disk. */
    queues_visit_unwritten(store, visit_places, &(struct heads){store, visit, context});
    store->last_event_ms = clock_steady_ms();

    /* Across a network, a round trip takes longer than stepping over a short queue. */
    int64_t limit = sql_is_remote(store) ? HEAD_ROWS : 1;
    int64_t subscription = 0, queue = -1;
    for (bool more = true; more;) {
        ROWS rows = QUERY(store,
                          "SELECT subscription, queue, position, event FROM pending"
                          " WHERE (subscription, queue) >= (?, ?) ORDER BY 1, 2, 3, 4 LIMIT ?",
                          INT(subscription), INT(queue + 1), INT(limit));
        for (more = false; rows_next(rows); more = true) {
            if (column_integer(rows, 0) == subscription && column_integer(rows, 1) == queue)
                continue;
            subscription = column_integer(rows, 0);
            queue = column_integer(rows, 1);
            visit(context, subscription,
                  (struct place){(enum queue)queue, column_integer(rows, 2),
                                 column_integer(rows, 3)});
        }
    }
}
