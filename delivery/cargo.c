#include "delivery/cargo.h"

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
    g_autoptr(GArray) members = store_read_batch(store, delivery);
    for (guint i = 0; i < members->len; i++) {
        const struct delivery *member = &g_array_index(members, struct delivery, i);
        g_autoptr(event_t) event = load_one(store, member);
        if (event)
            event_add_member(batch, event, member->collapsed);
    }
    return batch;
}
