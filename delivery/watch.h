/* Hearing when the deliveries of an event finish, or when the log grows. Main thread. */
#pragma once

#include "delivery/engine.h"

/* In place of an event: to be called soon after events are added, once for any number of them. */
enum { WATCH_LOG = -1 };

struct watcher {
    /* Called for each delivery that becomes final, and when the gateway begins to stop. */
    void (*notify)(struct watcher *watcher);
    int64_t event;
    GList link;
};

void watch_start(struct engine *engine, struct watcher *watcher);

/* Not from within `notify`. */
void watch_stop(struct engine *engine, struct watcher *watcher);

void watch_notify(struct engine *engine, int64_t event);
void watch_note_published(struct engine *engine);
void watch_end_all(struct engine *engine);
