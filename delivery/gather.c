#include "delivery/gather.h"

#include "delivery/batches.h"
#include "delivery/operation.h"

struct gathering {
    struct operation operation;
    struct lane *lane; /* which its busy tickets keep alive */
    GPtrArray *tickets;
};

bool gather_is_needed(const struct ticket *ticket)
{
    return ticket->lane->subscription->batching && !ticket->delivery.batch && !ticket->poll_url;
}

static gint compare_tickets(gconstpointer a, gconstpointer b)
{
    return compare_ids(&(*(struct ticket *const *)a)->delivery.event,
                       &(*(struct ticket *const *)b)->delivery.event);
}

static void gathering_run(struct operation *operation)
{
    GPtrArray *tickets = ((struct gathering *)operation)->tickets;
    g_ptr_array_sort(tickets, compare_tickets);
    g_autofree struct delivery *deliveries = g_new(struct delivery, tickets->len);
    g_autofree struct event **events = g_new(struct event *, tickets->len);
    for (guint i = 0; i < tickets->len; i++) {
        const struct ticket *ticket = tickets->pdata[i];
        deliveries[i] = ticket->delivery;
        events[i] = ticket->event;
    }
    batch_form(&operation->journal, deliveries, events, tickets->len);
}

static void gathering_done(struct operation *operation, bool committed)
{
    struct gathering *gathering = (struct gathering *)operation;
    gathering->lane->gatherings--;
    lane_wake_after(gathering->lane, committed ? 0 : SECOND_MS);
    lane_release_all(gathering->tickets, committed);
}

static int64_t wait_left_ms(const struct ticket *first)
{
    const struct batching *batching = first->lane->subscription->batching;
    const struct backlog *backlog = &first->lane->backlog;
    if (backlog_count(backlog) >= (size_t)batching->max_events ||
        backlog->bytes >= (size_t)batching->max_bytes)
        return 0;
    if (backlog_is_reading(backlog))
        return NEVER;
    /* If there is more, and it is not being read, then memory is what closes the batch. */
    if (backlog_is_behind(backlog) || first->delivery.priority == PRIORITY_HIGH)
        return 0;
    int64_t waited_ms = clock_wall_ms() - first->delivery.updated_ms;
    return waited_ms < 0 ? 0 : batching->max_wait_ms - waited_ms;
}

bool gather(struct ticket *first)
{
    static const struct operation_kind kind = {sizeof(struct gathering), ON_WRITER, gathering_run,
                                               .done = gathering_done};
    struct lane *lane = first->lane;
    const struct batching *batching = lane->subscription->batching;
    int64_t wait_ms = wait_left_ms(first);
    if (wait_ms > 0) {
        if (wait_ms != NEVER)
            lane_wake_after(lane, wait_ms);
        return false;
    }

    struct gathering *gathering = operation_new(lane->engine, &kind, NULL, NULL);
    gathering->lane = lane;
    gathering->tickets = g_ptr_array_new();
    size_t bytes = 0;
    for (struct ticket *ticket = first;
         ticket && gather_is_needed(ticket) && gathering->tickets->len < batching->max_events;
         ticket = lane_next(lane)) {
        bytes += batch_row_bytes(ticket->event);
        if (bytes > (size_t)batching->max_bytes && ticket != first)
            break;
        lane_take(ticket);
        g_ptr_array_add(gathering->tickets, ticket);
    }
    lane->gatherings++;
    operation_submit(&gathering->operation);
    return true;
}
