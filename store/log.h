/*
 * The events as a log, read in the order of their ids. That is the order they were committed in,
 * so no event ever appears below one that has been read. The rules of store.h apply.
 */
#pragma once

#include "store/store.h"

struct log_bounds {
    int64_t pruned_through; /* above this id, retention has taken nothing */
    int64_t newest;         /* or 0 */
};

struct log_bounds store_log_bounds(struct store *store);

/* Records that retention took this event. Deleting on request is no gap, and is not recorded. */
void store_note_pruned(struct store *store, int64_t id);

/* The event has only what an envelope shows, and is valid only during the call. */
struct log_visitor {
    /* Sees it without its payload. */
    bool (*wants)(void *context, const struct event *event);
    /* Returns false when it has had enough. */
    bool (*take)(void *context, const struct event *event);
    void *context;
};

/*
 * Shows the visitor up to `effort` events above `*position` and below `end`, and moves `*position`
 * to the last one shown. Returns whether that left any.
 */
bool store_read_log(struct store *store, int64_t *position, int64_t end, size_t effort,
                    const struct log_visitor *visitor);
