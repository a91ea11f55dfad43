/* Finding events exactly, from the store's candidates. Runs on the store's thread. */
#pragma once

#include "store/store.h"

/* Returns the event's deliveries, as an array of struct delivery that the caller frees. */
GArray *search_deliveries(struct store *store, const struct event *event);

enum state search_event_state(struct store *store, const struct event *event, int64_t now_ms);

/* Returns false to end the search after this event, which has no payload. */
typedef bool event_visitor(void *context, struct event *event);

/*
 * Visits up to `limit` matching events past `cursor`, looking at no more than about `effort`.
 * Returns the cursor to go on from, or 0 if nothing is left.
 */
int64_t search_events(struct store *store, const struct search *search, int64_t cursor,
                      size_t limit, size_t effort, event_visitor *visit, void *context);
