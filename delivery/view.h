/* How events, deliveries and attempts look as JSON. `name` is as for emit.h. For any thread. */
#pragma once

#include "store/store.h"

/* The members that say which event this is, without braces. */
void view_event_head(GString *out, const struct event *event);

/* `payload`, as JSON if it is JSON, and else as a string marked by `payload_encoding`. */
void view_payload(GString *out, const struct event *event);

/* An event with the deliveries it was published with. */
void view_new_event(GString *out, const struct event *event, int64_t now_ms);

/* An event with its deliveries as they stand. Returns how many of them are unfinished. */
size_t view_stored_event(GString *out, const char *name, struct store *store,
                         const struct event *event);

void view_delivery(GString *out, const char *name, struct store *store, const struct event *event,
                   int64_t subscription);

void view_attempt(GString *out, const struct attempt *attempt);
