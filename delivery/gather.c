#include "delivery/gather.h"

#include "delivery/batches.h"
#include "delivery/operation.h"
#include "delivery/settle.h"

struct gathering {
    struct operation operation;
    struct lane *lane; /* which its busy tickets keep alive */
    GPtrArray *tickets;
    int64_t batch;
    unsigned upsets;
    void (*closed)(struct ticket *batch);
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
    struct gathering *gathering = (struct gathering *)operation;
    g_autofree struct delivery *members = tickets_deliveries(gathering->tickets);
    gathering->batch = batch_open(operation->journal.store, members, gathering->tickets->len);
}

static void gathering_done(struct operation *operation, bool committed)
{
    struct gathering *gathering = (struct gathering *)operation;
    GPtrArray *tickets = gathering->tickets;
    gathering->lane->gatherings--;
    lane_wake_after(gathering->lane, committed ? 0 : SECOND_MS);
    if (!committed) {
        lane_release_all(tickets, false);
        return;
    }
    struct event *cargo = event_new_batch(gathering->batch);
    for (guint i = 0; i < tickets->len; i++) {
        struct ticket *member = tickets->pdata[i];
        event_add_member(cargo, member->event, member->delivery.collapsed);
        g_clear_pointer(&member->event, event_unref);
    }
    struct ticket *first = tickets->pdata[0];
    first->event = cargo;
    first->batch = gathering->batch;
    first->company = tickets;
    /* A member may have been cancelled or erased meanwhile; this has the rest read again. */
    if (gathering->upsets != gathering->lane->upsets)
        settle(first, (struct happening){.input.kind = INPUT_NONE}, NULL);
    else
        gathering->closed(first);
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

bool gather(struct ticket *first, void (*closed)(struct ticket *batch))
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
    gathering->closed = closed;
    gathering->upsets = lane->upsets;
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
    g_ptr_array_sort(gathering->tickets, compare_tickets);
    lane->gatherings++;
    operation_submit(&gathering->operation);
    return true;
}
