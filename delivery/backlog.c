#include "delivery/backlog.h"

#include "delivery/cargo.h"
#include "delivery/lane.h"
#include "delivery/operation.h"

enum {
    POOL_BYTES = 16 * MIB,

    SLICE_BYTES_MIN = 256 * KIB,
    SLICE_BYTES_MAX = 2 * MIB,
    SLICE_ROWS_MAX = 1024,
    LOW_PRIORITY_TURN = 10, /* low goes once in so many turns, however much else there is */
};

struct backlog_pool {
    GHashTable *tickets; /* every ticket, waiting or busy */
    size_t bytes;        /* of those waiting, with each payload counted once */
};

struct refill {
    struct operation operation;
    int64_t subscription;
    struct place from;
    size_t rows;
    size_t bytes;
    void (*taken)(struct lane *, struct ticket *); /* if set, only the last row is wanted */
    GQueue tickets;
    int64_t next; /* the first row left unread */
};

static guint ticket_hash(gconstpointer key)
{
    const struct delivery *delivery = key;
    return hash_id(&delivery->event) + 31 * hash_id(&delivery->subscription);
}

static gboolean ticket_equal(gconstpointer a, gconstpointer b)
{
    const struct delivery *first = a, *second = b;
    return first->event == second->event && first->subscription == second->subscription;
}

struct backlog_pool *backlog_pool_new(void)
{
    struct backlog_pool *pool = g_new0(struct backlog_pool, 1);
    pool->tickets = g_hash_table_new(ticket_hash, ticket_equal);
    return pool;
}

void backlog_pool_free(struct backlog_pool *pool)
{
    g_hash_table_unref(pool->tickets);
    g_free(pool);
}

void backlog_init(struct backlog *backlog)
{
    for (int i = 0; i < WORK_QUEUE_COUNT; i++)
        backlog->queues[i].horizon = NEVER;
}

static struct backlog_queue *queue_of(const struct ticket *ticket)
{
    return &ticket->lane->backlog.queues[delivery_work_queue(&ticket->delivery)];
}

static size_t weight_of(const struct event *event)
{
    return sizeof *event + event_bytes(event);
}

static void ticket_discard(struct ticket *ticket)
{
    event_unref(ticket->event);
    g_free(ticket->poll_url);
    g_free(ticket);
}

void ticket_free(struct ticket *ticket)
{
    g_hash_table_remove(ticket->lane->engine->pool->tickets, ticket);
    ticket_discard(ticket);
}

struct delivery *tickets_deliveries(const GPtrArray *tickets)
{
    struct delivery *deliveries = g_new(struct delivery, tickets->len);
    for (guint i = 0; i < tickets->len; i++)
        deliveries[i] = ((const struct ticket *)tickets->pdata[i])->delivery;
    return deliveries;
}

/* Fails, discarding the ticket, if its delivery has one already. */
static bool adopt(struct lane *lane, struct ticket *ticket)
{
    if (g_hash_table_contains(lane->engine->pool->tickets, ticket)) {
        ticket_discard(ticket);
        return false;
    }
    ticket->lane = lane;
    g_hash_table_add(lane->engine->pool->tickets, ticket);
    return true;
}

static void enqueue(struct ticket *ticket)
{
    GQueue *waiting = &queue_of(ticket)->waiting;
    const struct ticket *last = g_queue_peek_tail(waiting);
    GList *later = last && last->delivery.event > ticket->delivery.event ? waiting->head : NULL;
    while (later && ((struct ticket *)later->data)->delivery.event < ticket->delivery.event)
        later = later->next;
    ticket->link.data = ticket;
    g_queue_insert_before_link(waiting, later, &ticket->link);

    ticket->lane->backlog.bytes += weight_of(ticket->event);
    ticket->lane->engine->pool->bytes +=
        sizeof *ticket + (ticket->event->holders++ ? 0 : weight_of(ticket->event));
}

static void dequeue(struct ticket *ticket)
{
    queue_remove(&queue_of(ticket)->waiting, &ticket->link);
    ticket->lane->backlog.bytes -= weight_of(ticket->event);
    ticket->lane->engine->pool->bytes -=
        sizeof *ticket + (--ticket->event->holders ? 0 : weight_of(ticket->event));
}

/* Leaves the rows from `event` on to the store. */
static void lower_horizon(struct backlog_queue *queue, int64_t event)
{
    queue->horizon = MIN(queue->horizon, event);
    for (struct ticket *last;
         (last = g_queue_peek_tail(&queue->waiting)) && last->delivery.event >= event;) {
        dequeue(last);
        ticket_free(last);
    }
}

/* A lane may hold no more than is still free, so that no few lanes can use up the pool. */
static size_t allowance(const struct lane *lane)
{
    return POOL_BYTES - MIN(lane->engine->pool->bytes, POOL_BYTES);
}

static void trim(struct lane *lane, struct backlog_queue *queue, bool by_bytes)
{
    const struct backlog *backlog = &lane->backlog;
    while (queue->waiting.length > backlog->room ||
           (by_bytes && queue->waiting.length > backlog->floor && backlog->bytes > allowance(lane)))
        lower_horizon(queue, ((struct ticket *)queue->waiting.tail->data)->delivery.event);
}

void backlog_note(struct lane *lane, const struct delivery *delivery, struct event *event)
{
    struct ticket *held = g_hash_table_lookup(lane->engine->pool->tickets, delivery);
    /* A busy ticket is noted again when it is settled, as it then stands. */
    if (held && !held->link.data) {
        lane->upsets++;
        return;
    }
    if (held) {
        dequeue(held);
        ticket_free(held);
    }

    enum queue work = delivery_work_queue(delivery);
    struct backlog_queue *queue = work == QUEUE_COUNT ? NULL : &lane->backlog.queues[work];
    if (!queue || delivery->event >= queue->horizon)
        return;
    if (!event) {
        lower_horizon(queue, delivery->event);
        return;
    }
    struct ticket *ticket = g_new(struct ticket, 1);
    *ticket = (struct ticket){*delivery, event_ref(event), .lane = lane};
    g_hash_table_add(lane->engine->pool->tickets, ticket);
    enqueue(ticket);
    trim(lane, queue, true);
}

static void keep_poll_url(void *ticket, const struct delivery *delivery G_GNUC_UNUSED,
                          const struct remarks *remarks)
{
    ((struct ticket *)ticket)->poll_url = g_strdup(remarks->poll_url ? remarks->poll_url : "");
}

static struct ticket *ticket_load(struct store *store, int64_t event, int64_t subscription)
{
    struct ticket ticket = {0};
    if (!store_get_delivery(store, event, subscription, &ticket.delivery))
        return NULL;
    bool poll = ticket.delivery.phase == PHASE_POLLING;
    ticket.event =
        poll ? store_get_event(store, event, false) : cargo_load(store, &ticket.delivery);
    if (ticket.event && poll)
        store_visit_deliveries(store, ticket.event, subscription, keep_poll_url, &ticket);
    return ticket.event ? g_memdup2(&ticket, sizeof ticket) : NULL;
}

static void refill_run(struct operation *operation)
{
    struct refill *refill = (struct refill *)operation;
    struct store *store = operation->journal.store;
    struct place places[SLICE_ROWS_MAX + 1];
    size_t count = store_read_queue(store, refill->subscription, refill->from,
                                    refill->taken != NULL, places, refill->rows + 1);

    size_t i = 0;
    for (size_t bytes = 0; i < MIN(count, refill->rows) && bytes < refill->bytes; i++) {
        struct ticket *ticket = ticket_load(store, places[i].event, refill->subscription);
        if (!ticket)
            continue;
        queue_push(&refill->tickets, &ticket->link, ticket);
        bytes += weight_of(ticket->event);
    }
    refill->next = i < count ? places[i].event : NEVER;
}

static void refill_done(struct operation *operation, bool committed)
{
    struct refill *refill = (struct refill *)operation;
    struct lane *lane = lane_find(operation->engine, refill->subscription);
    if (!lane)
        return;
    if (refill->taken) {
        struct ticket *newest = committed ? queue_pop(&refill->tickets) : NULL;
        refill->taken(lane, newest && adopt(lane, newest) ? newest : NULL);
        return;
    }

    struct backlog_queue *queue = &lane->backlog.queues[refill->from.queue];
    queue->reading = false;
    /* If the horizon has dropped meanwhile, this slice no longer joins on to what is held. */
    if (committed && queue->horizon == refill->from.event) {
        for (struct ticket *ticket; (ticket = queue_pop(&refill->tickets));)
            if (adopt(lane, ticket))
                enqueue(ticket);
        queue->horizon = refill->next;
    }
    lane_wake_after(lane, committed ? 0 : SECOND_MS);
}

static void refill_clear(struct operation *operation)
{
    for (struct ticket *ticket; (ticket = queue_pop(&((struct refill *)operation)->tickets));)
        ticket_discard(ticket);
}

static struct refill *refill_new(struct lane *lane, struct place from, size_t rows, size_t bytes)
{
    static const struct operation_kind kind = {sizeof(struct refill), ON_WRITER_BACKGROUND,
                                               refill_run, .done = refill_done,
                                               .clear = refill_clear};
    struct refill *refill = operation_new(lane->engine, &kind, NULL, NULL);
    refill->subscription = lane->subscription->id;
    refill->from = from;
    refill->rows = MIN(rows, SLICE_ROWS_MAX);
    refill->bytes = bytes;
    return refill;
}

void backlog_balance(struct lane *lane)
{
    struct backlog *backlog = &lane->backlog;
    for (enum queue i = 0; i < WORK_QUEUE_COUNT; i++) {
        struct backlog_queue *queue = &backlog->queues[i];
        trim(lane, queue, false);
        size_t held = queue->waiting.length;
        if (queue->horizon == NEVER || queue->reading || 2 * held >= backlog->room)
            continue;

        size_t bytes =
            2 * backlog->bytes < allowance(lane) ? MIN(allowance(lane) / 2, SLICE_BYTES_MAX) : 0;
        if (held == 0 && backlog->floor)
            bytes = MAX(bytes, SLICE_BYTES_MIN);
        queue->reading = bytes > 0;
        if (queue->reading)
            operation_submit(
                &refill_new(lane, (struct place){i, 0, queue->horizon}, backlog->room - held, bytes)
                     ->operation);
    }
}

struct ticket *backlog_next(struct lane *lane)
{
    static const enum queue orders[2][WORK_QUEUE_COUNT] = {
        {QUEUE_HIGH, QUEUE_POLL, QUEUE_NORMAL, QUEUE_LOW},
        {QUEUE_LOW, QUEUE_HIGH, QUEUE_POLL, QUEUE_NORMAL},
    };
    struct backlog *backlog = &lane->backlog;
    const enum queue *order = orders[backlog->turns % LOW_PRIORITY_TURN == LOW_PRIORITY_TURN - 1];
    for (int i = 0; i < WORK_QUEUE_COUNT; i++) {
        struct backlog_queue *queue = &backlog->queues[order[i]];
        if (queue->waiting.head || queue->horizon != NEVER)
            return g_queue_peek_head(&queue->waiting);
    }
    return NULL;
}

void backlog_take(struct ticket *ticket)
{
    ticket->lane->backlog.turns++;
    dequeue(ticket);
}

void backlog_take_newest(struct ticket *oldest, void (*taken)(struct lane *, struct ticket *))
{
    struct backlog_queue *queue = queue_of(oldest);
    if (queue->horizon == NEVER) {
        struct ticket *newest = g_queue_peek_tail(&queue->waiting);
        dequeue(newest);
        taken(newest->lane, newest);
        return;
    }
    struct place last = {delivery_work_queue(&oldest->delivery), 0, INT64_MAX};
    struct refill *refill = refill_new(oldest->lane, last, 1, 1);
    refill->taken = taken;
    operation_submit(&refill->operation);
}

size_t backlog_count(const struct backlog *backlog)
{
    size_t count = 0;
    for (int i = 0; i < WORK_QUEUE_COUNT; i++)
        count += backlog->queues[i].waiting.length;
    return count;
}

bool backlog_is_reading(const struct backlog *backlog)
{
    bool reading = false;
    for (int i = 0; i < WORK_QUEUE_COUNT; i++)
        reading |= backlog->queues[i].reading;
    return reading;
}

bool backlog_is_behind(const struct backlog *backlog)
{
    bool behind = false;
    for (int i = 0; i < WORK_QUEUE_COUNT; i++)
        behind |= backlog->queues[i].horizon != NEVER;
    return behind;
}
