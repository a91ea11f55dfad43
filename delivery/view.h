/* How events, deliveries and attempts look as JSON. `name` is as for emit.h. For any thread. */
#pragma once

#include "core/event_view.h"
#include "delivery/operation.h"

/* An event that this operation has just published. */
void view_new_event(GString *out, const struct event *event, const struct operation *operation);

/* An event with the deliveries that the actor can see. Returns how many of them are unfinished. */
size_t view_stored_event(GString *out, const char *name, const struct operation *operation,
                         const struct event *event);

void view_delivery(GString *out, const char *name, struct store *store, const struct event *event,
                   int64_t subscription);

/* The members of a notice about the event, or with `subscription` about one of its deliveries. */
void view_for_notice(GString *out, const struct journal *journal, const struct event *event,
                     int64_t subscription);

void view_attempt(GString *out, const struct attempt *attempt);
