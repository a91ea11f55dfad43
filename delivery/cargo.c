#include "delivery/cargo.h"

enum { ROWS_AT_ONCE = 256 };

GArray *cargo_batch(struct store *store, const struct delivery *member)
{
    GArray *deliveries = g_array_new(FALSE, FALSE, sizeof *member);
    struct place from = {QUEUE_BATCH, member->batch, 0};
    for (size_t count = ROWS_AT_ONCE; count == ROWS_AT_ONCE;) {
        struct place rows[ROWS_AT_ONCE];
        count = store_read_queue(store, member->subscription, from, false, rows, ROWS_AT_ONCE);
        for (size_t i = 0; i < count; i++) {
            struct delivery delivery;
            if (rows[i].position != member->batch)
                return deliveries;
            if (store_get_delivery(store, rows[i].event, member->subscription, &delivery))
                g_array_append_val(deliveries, delivery);
            from.event = rows[i].event + 1;
        }
    }
    return deliveries;
}

static struct event *load_one(struct store *store, const struct delivery *delivery)
{
    struct event *event = store_get_event(store, delivery->event, true);
    if (event && delivery->previous)
        event->previous = store_get_event(store, delivery->previous, true);
    return event;
}

struct event *cargo_load(struct store *store, const struct delivery *delivery)
{
    if (!delivery->batch)
        return load_one(store, delivery);

    struct event *batch = event_new_batch(delivery->batch);
    g_autoptr(GArray) members = cargo_batch(store, delivery);
    for (guint i = 0; i < members->len; i++) {
        const struct delivery *member = &g_array_index(members, struct delivery, i);
        g_autoptr(event_t) event = load_one(store, member);
        if (event)
            event_add_member(batch, event, member->collapsed);
    }
    return batch;
}
