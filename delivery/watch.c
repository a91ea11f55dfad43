#include "delivery/watch.h"

struct audience_of_event {
    int64_t event;
    GQueue watchers;
};

void watch_start(struct engine *engine, struct watcher *watcher)
{
    struct audience_of_event *audience = g_hash_table_lookup(engine->watchers, &watcher->event);
    if (!audience) {
        audience = g_new0(struct audience_of_event, 1);
        audience->event = watcher->event;
        g_hash_table_insert(engine->watchers, &audience->event, audience);
    }
    queue_push(&audience->watchers, &watcher->link, watcher);
}

void watch_stop(struct engine *engine, struct watcher *watcher)
{
    struct audience_of_event *audience = g_hash_table_lookup(engine->watchers, &watcher->event);
    queue_remove(&audience->watchers, &watcher->link);
    if (!audience->watchers.head)
        g_hash_table_remove(engine->watchers, &watcher->event);
}

static void notify_all(const struct audience_of_event *audience)
{
    for (GList *link = audience ? audience->watchers.head : NULL; link; link = link->next) {
        struct watcher *watcher = link->data;
        watcher->notify(watcher);
    }
}

void watch_notify(struct engine *engine, int64_t event)
{
    notify_all(g_hash_table_lookup(engine->watchers, &event));
}

void watch_end_all(struct engine *engine)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, engine->watchers);
    for (void *audience; g_hash_table_iter_next(&each, NULL, &audience);)
        notify_all(audience);
}
