#include "delivery/watch.h"

/* Each watcher of the log reads it when told, so the more there are, the less often they are. */
enum { LOG_PAUSE_MS = 5, LOG_WATCHERS_PER_MS = 8 };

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

static const struct audience_of_event *log_audience(const struct engine *engine)
{
    return g_hash_table_lookup(engine->watchers, &(int64_t){WATCH_LOG});
}

static void wake_log_watchers(struct timer *timer)
{
    struct engine *engine = OWNER(timer, struct engine, log_wake);
    engine->log_woken_ms = clock_steady_ms();
    notify_all(log_audience(engine));
}

void watch_note_published(struct engine *engine)
{
    const struct audience_of_event *audience = log_audience(engine);
    if (!audience || engine->log_wake.place)
        return;
    int64_t pause_ms = LOG_PAUSE_MS + audience->watchers.length / LOG_WATCHERS_PER_MS;
    engine->log_wake.fire = wake_log_watchers;
    timer_after(engine->loop, &engine->log_wake,
                MAX(engine->log_woken_ms + pause_ms - clock_steady_ms(), 0));
}

void watch_end_all(struct engine *engine)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, engine->watchers);
    for (void *audience; g_hash_table_iter_next(&each, NULL, &audience);)
        notify_all(audience);
}
